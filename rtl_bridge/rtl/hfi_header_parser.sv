// The fields of 1.1, "Lengths and data errors", and the rows of "Type" that need no context.
module hfi_header_parser
  import hfi_receive_pkg::*;
(
    input  logic         [25:0][7:0] header_i,
    input  link_status_t             status_i,
    output logic         [ 7:0]      context_o,
    output logic         [ 4:0]      flow_o,
    output packet_t                  packet_o
);

  localparam logic [7:0] KdethPrefix = 8'h80;
  localparam logic [7:0] FirstUserOpcode = 8'hC0;
  localparam logic [15:0] FixedHeaderBytes = 16'd28;
  localparam logic [15:0] HeaderBytes = 16'd56;
  localparam logic [15:0] IcrcBytes = 16'd4;

  // Bytes 0-19 are big-endian, and the rest little-endian.
  logic [15:0] lrh2;
  logic [7:0] opcode;
  logic [31:0] bth1, bth2, kdeth0;
  assign lrh2   = {header_i[4], header_i[5]};
  assign opcode = header_i[8];
  assign bth1   = {header_i[12], header_i[13], header_i[14], header_i[15]};
  assign bth2   = {header_i[16], header_i[17], header_i[18], header_i[19]};
  assign kdeth0 = header_i[23:20];

  logic unused_fields;
  assign unused_fields = ^{
    header_i[3:0], lrh2[15:12], header_i[7:6], header_i[11:9],
    bth1[30:24], bth1[10:8], bth2[31], kdeth0[28]
  };

  assign context_o = bth1[7:0];
  assign flow_o = bth1[15:11];

  logic [15:0] received_bytes, stated_bytes, usable_bytes;
  logic [16:0] arrived_bytes;
  assign received_bytes = status_i.received_bytes;
  // These three include the ICRC, as PktLen does.
  assign stated_bytes = {2'd0, lrh2[11:0], 2'd0};
  assign arrived_bytes = 17'(received_bytes) + 17'(IcrcBytes);
  assign usable_bytes = arrived_bytes < 17'(stated_bytes) ? arrived_bytes[15:0] : stated_bytes;

  type_error_t header_error;
  always_comb begin
    if (received_bytes < FixedHeaderBytes) header_error = KHdrMinLenErr;
    else if (status_i.hcrc_error) header_error = KHdrHcrcErr;
    else if (opcode < FirstUserOpcode) header_error = OpCodeErr;
    else if (kdeth0[31:30] != 2'd1) header_error = KHdrKVerErr;
    else header_error = NoTypeErr;
  end

  always_comb begin
    packet_o.claim.kdeth = bth1[23:16] == KdethPrefix;
    packet_o.claim.header_error = header_error;
    packet_o.claim.job_key = header_i[25:24];
    packet_o.claim.names_tid = kdeth0[27:26] != 2'd0;
    packet_o.claim.hides_fecn = bth1[31] && kdeth0[29];

    packet_o.tid = kdeth0[25:16];
    packet_o.target.tid_ctrl = kdeth0[27:26];
    packet_o.target.offset_bytes = kdeth0[15] ? {kdeth0[14:0], 6'd0} : {4'd0, kdeth0[14:0], 2'd0};
    packet_o.generation = bth2[30:11];
    packet_o.seq_num = bth2[10:0];
    packet_o.sh = kdeth0[29];

    packet_o.payload_bytes = usable_bytes > HeaderBytes + IcrcBytes ?
        length_t'(usable_bytes - HeaderBytes - IcrcBytes) : '0;

    packet_o.report.pkt_len_dwords = lrh2[11:0];
    packet_o.report.sc4 = status_i.sc4;
    packet_o.report.errors.icrc = status_i.icrc_error;
    packet_o.report.errors.ecc = status_i.ecc_error;
    packet_o.report.errors.len = arrived_bytes != 17'(stated_bytes);
    packet_o.report.errors.dc = status_i.dc_error;
    packet_o.report.errors.dc_unc = status_i.dc_uncorrectable;
    packet_o.report.errors.khdr_len = received_bytes < HeaderBytes;
  end

endmodule
