// Queues the payload pieces of each packet, and offers them one at a time.
module hfi_piece_stream
  import hfi_receive_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    output logic    room_o,
    input  pieces_t pieces_i,

    output logic   valid_o,
    input  logic   ready_i,
    output piece_t piece_o
);

  pieces_t oldest;
  logic second_q, last;

  hfi_fifo #(
      .Width($bits(pieces_t))
  ) u_pieces (
      .clk_i,
      .rst_ni,
      .room_o,
      .push_i (pieces_i.count != 2'd0),
      .data_i (pieces_i),
      .valid_o,
      .ready_i(ready_i && last),
      .data_o (oldest)
  );

  assign last = second_q || oldest.count == 2'd1;
  assign piece_o = second_q ? oldest.second : oldest.first;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) second_q <= 1'b0;
    else if (valid_o && ready_i) second_q <= !last;
  end

  NoEmptyPiece :
  assert property (@(posedge clk_i) disable iff (!rst_ni) valid_o |-> piece_o.bytes != '0);

endmodule
