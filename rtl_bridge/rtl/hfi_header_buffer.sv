// Gathers beats into headers, and keeps up to four until they retire. A header stays here while
// its packet is in the pipeline, so a stall has only to rewind the issue pointer.
module hfi_header_buffer
  import hfi_receive_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic                 beat_valid_i,
    output logic                 beat_ready_o,
    input  logic         [127:0] beat_i,
    input  link_status_t         status_i,

    // The next packet to issue, as far as the hardware interprets it.
    output logic                     next_valid_o,
    output logic         [25:0][7:0] next_header_o,
    output link_status_t             next_status_o,
    input  logic                     issue_i,

    // The oldest packet, as the header queue gets it.
    output header_t oldest_header_o,
    input  logic    retire_i,
    input  logic    rewind_i,

    output logic empty_o
);

  // Bytes 26-27, the HCRC, are not kept: they are delivered as 0 (1.1).
  logic [127:0] bytes_0_15_q[4];
  logic [79:0] bytes_16_25_q[4];
  logic [31:0] bytes_28_31_q[4];
  logic [127:0] bytes_32_47_q[4];
  logic [63:0] bytes_48_55_q[4];
  link_status_t status_q[4];

  logic [1:0] beat_q;
  logic [2:0] fill_q, issue_q, retire_q;
  logic [1:0] filling, next, oldest;
  logic take_beat;

  assign filling = fill_q[1:0];
  assign next = issue_q[1:0];
  assign oldest = retire_q[1:0];

  assign beat_ready_o = fill_q - retire_q != 3'd4;
  assign take_beat = beat_valid_i && beat_ready_o;
  assign empty_o = fill_q == retire_q && beat_q == 2'd0;

  always_ff @(posedge clk_i) begin
    if (take_beat) begin
      case (beat_q)
        2'd0: bytes_0_15_q[filling] <= beat_i;
        2'd1: begin
          bytes_16_25_q[filling] <= beat_i[79:0];
          bytes_28_31_q[filling] <= beat_i[127:96];
        end
        2'd2: bytes_32_47_q[filling] <= beat_i;
        2'd3: begin
          bytes_48_55_q[filling] <= beat_i[63:0];
          status_q[filling] <= status_i;
        end
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      beat_q   <= '0;
      fill_q   <= '0;
      issue_q  <= '0;
      retire_q <= '0;
    end else begin
      if (take_beat) beat_q <= beat_q + 2'd1;
      if (take_beat && beat_q == 2'd3) fill_q <= fill_q + 3'd1;
      if (rewind_i) issue_q <= retire_q;
      else if (issue_i) issue_q <= issue_q + 3'd1;
      if (retire_i) retire_q <= retire_q + 3'd1;
    end
  end

  assign next_valid_o = issue_q != fill_q;
  assign next_header_o = {bytes_16_25_q[next], bytes_0_15_q[next]};
  assign next_status_o = status_q[next];

  assign oldest_header_o = {
    bytes_48_55_q[oldest],
    bytes_32_47_q[oldest],
    bytes_28_31_q[oldest],
    16'd0,
    bytes_16_25_q[oldest],
    bytes_0_15_q[oldest]
  };

  IssuesWholeHeaders :
  assert property (@(posedge clk_i) disable iff (!rst_ni) issue_i |-> next_valid_o);
  OldestWasIssued :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   retire_i || rewind_i |-> issue_q != retire_q);

endmodule
