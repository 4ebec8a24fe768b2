// The tidflow tables of all contexts (5.1), and the decision of 5.2.
// Ports and timing: docs/spec/receive-ports.md. A user's block may take this file's place.
module hfi_tidflow (
    input logic clk_i,
    input logic rst_ni,

    // Select cycle.
    input logic       select_i,
    input logic [7:0] context_i,
    input logic [4:0] flow_i,

    // Use cycle, as a register.
    output logic [63:0] read_data_o,
    input  logic        write_i,
    input  logic [63:0] write_data_i,

    // Use cycle, by a packet.
    input  logic        enable_i,
    input  logic [19:0] generation_i,
    input  logic [10:0] sequence_i,
    input  logic        sh_i,
    output logic        generation_mismatch_o,
    output logic        sequence_mismatch_o,
    output logic        suppressible_o,
    output logic        withhold_header_o,
    output logic        drop_payload_o,
    input  logic        commit_i,
    input  logic        sound_i
);

  // The register without its unused bit 31.
  typedef struct packed {
    logic gen_mismatch;
    logic seq_mismatch;
    logic keep_payload_on_gen_err;
    logic keep_on_gen_err;
    logic keep_after_seq_err;
    logic hdr_supp_enabled;
    logic flow_valid;
    logic [19:0] gen_val;
    logic [10:0] seq_num;
  } flow_t;

  flow_t flow, flow_d, written;
  logic [12:0] index_q;
  logic selected_q;

  always_ff @(posedge clk_i) begin
    selected_q <= rst_ni && select_i;
    index_q <= {context_i, flow_i};
  end

  // The memory forwards flow_d to an operation that selects the same entry in this cycle.
  hfi_cleared_ram #(
      .Width($bits(flow_t)),
      .Depth(160 * 32)
  ) u_flows (
      .clk_i,
      .rst_ni,
      .read_i(select_i),
      .read_address_i({context_i, flow_i}),
      .read_data_o(flow),
      .write_i(write_i || commit_i),
      .write_address_i(index_q),
      .write_data_i(flow_d)
  );

  assign read_data_o = {25'd0, flow[37:31], 1'b0, flow[30:0]};
  assign written = {write_data_i[38:32], write_data_i[30:0]};

  logic unused_write_data;
  assign unused_write_data = ^{write_data_i[63:39], write_data_i[31]};

  // Rows 2 to 5. Row 1, an unchecked flow, is none of them.
  logic checked, current, stale, in_order, first_gap, stuck;
  assign checked = enable_i && flow.flow_valid;
  assign current = checked && generation_i == flow.gen_val;
  assign stale = checked && !current;
  assign in_order = current && !flow.seq_mismatch && sequence_i == flow.seq_num;
  assign first_gap = current && !flow.seq_mismatch && sequence_i != flow.seq_num;
  assign stuck = current && flow.seq_mismatch;

  assign generation_mismatch_o = stale;
  assign sequence_mismatch_o = first_gap || stuck;
  assign suppressible_o = in_order && sh_i && flow.hdr_supp_enabled;
  assign withhold_header_o = (stale && !flow.keep_on_gen_err) ||
      (stuck && !flow.keep_after_seq_err);
  assign drop_payload_o = stale && !flow.keep_payload_on_gen_err;

  always_comb begin
    flow_d = flow;
    if (write_i) begin
      flow_d = written;
      flow_d.seq_mismatch = flow.seq_mismatch && !written.seq_mismatch;
      flow_d.gen_mismatch = flow.gen_mismatch && !written.gen_mismatch;
    end else begin
      if (stale) flow_d.gen_mismatch = 1'b1;
      if (first_gap) flow_d.seq_mismatch = 1'b1;
      if (in_order && sound_i) flow_d.seq_num = flow.seq_num + 11'd1;
    end
  end

  UseFollowsSelect :
  assert property (@(posedge clk_i) disable iff (!rst_ni) write_i || commit_i |-> selected_q);
  OneUseAtATime :
  assert property (@(posedge clk_i) disable iff (!rst_ni) !(write_i && commit_i));
  PacketsKeepTheGeneration :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   commit_i |-> flow_d.gen_val == flow.gen_val);

endmodule
