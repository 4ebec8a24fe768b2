// A queue of four items. It has room while three more would fit, which is as many as the pipeline
// can have on their way, so nothing that has been issued ever waits for it.
module hfi_fifo #(
    parameter int unsigned Width = 8
) (
    input logic clk_i,
    input logic rst_ni,

    output logic             room_o,
    input  logic             push_i,
    input  logic [Width-1:0] data_i,

    output logic             valid_o,
    input  logic             ready_i,
    output logic [Width-1:0] data_o
);

  logic [Width-1:0] items_q[4];
  logic [2:0] write_q, read_q, used;

  assign used    = write_q - read_q;
  assign room_o  = used <= 3'd1;
  assign valid_o = used != 3'd0;
  assign data_o  = items_q[read_q[1:0]];

  always_ff @(posedge clk_i) begin
    if (push_i) items_q[write_q[1:0]] <= data_i;
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      write_q <= '0;
      read_q  <= '0;
    end else begin
      if (push_i) write_q <= write_q + 3'd1;
      if (valid_o && ready_i) read_q <= read_q + 3'd1;
    end
  end

  NeverOverflows :
  assert property (@(posedge clk_i) disable iff (!rst_ni) push_i |-> used < 3'd4);

endmodule
