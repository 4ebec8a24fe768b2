// A tidflow block as a user might write it, against docs/spec/receive-ports.md.
// It has one bug, on purpose: docs/rtl.md finds it.
module my_tidflow (
    input logic clk_i,
    input logic rst_ni,

    input logic       select_i,
    input logic [7:0] context_i,
    input logic [4:0] flow_i,

    output logic [63:0] read_data_o,
    input  logic        write_i,
    input  logic [63:0] write_data_i,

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

  localparam int unsigned Entries = 160 * 32;

  typedef struct packed {
    logic [19:0] gen;
    logic [10:0] seq;
  } psn_t;

  typedef struct packed {
    logic gen_mismatch;
    logic seq_mismatch;
    logic keep_payload_on_gen_err;
    logic keep_on_gen_err;
    logic keep_after_seq_err;
    logic hdr_supp_enabled;
    logic flow_valid;
    psn_t psn;
  } entry_t;

  // Reading in the use cycle sees the previous operation's write, so nothing is forwarded.
  entry_t entries_q[Entries];
  logic [Entries-1:0] written_q;
  logic [12:0] index_q;
  entry_t entry, entry_d;

  assign entry = written_q[index_q] ? entries_q[index_q] : '0;
  assign read_data_o = {25'd0, entry[37:31], 1'b0, entry.psn};

  logic checked, in_order;
  assign checked = enable_i && entry.flow_valid;
  assign generation_mismatch_o = checked && generation_i != entry.psn.gen;
  assign in_order = checked && !entry.seq_mismatch && {generation_i, sequence_i} == entry.psn;
  assign sequence_mismatch_o = checked && !generation_mismatch_o && !in_order;
  assign suppressible_o = in_order && sh_i && entry.hdr_supp_enabled;
  assign drop_payload_o = generation_mismatch_o && !entry.keep_payload_on_gen_err;
  assign withhold_header_o = generation_mismatch_o ? !entry.keep_on_gen_err :
      sequence_mismatch_o && entry.seq_mismatch && !entry.keep_after_seq_err;

  always_comb begin
    entry_d = entry;
    if (write_i) begin
      entry_d = {entry[37:36] & ~write_data_i[38:37], write_data_i[36:32], write_data_i[30:0]};
    end else begin
      if (generation_mismatch_o) entry_d.gen_mismatch = 1'b1;
      if (sequence_mismatch_o) entry_d.seq_mismatch = 1'b1;
      if (in_order && sound_i) entry_d.psn = entry.psn + 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (select_i) index_q <= {context_i, flow_i};
    if (write_i || commit_i) begin
      entries_q[index_q] <= entry_d;
      written_q[index_q] <= 1'b1;
    end
    if (!rst_ni) written_q <= '0;
  end

  logic unused_write_data;
  assign unused_write_data = ^{write_data_i[63:39], write_data_i[31]};

endmodule
