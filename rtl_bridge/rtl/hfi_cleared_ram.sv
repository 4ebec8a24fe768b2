// A synchronous-read memory whose words all read as 0 after one cycle of reset.
//
// Nothing is swept. A second memory has a bit for each word, set once the word is written, and a
// flip-flop for each row of those bits says whether the row means anything. Reset clears only the
// flip-flops. A read sees a write of the same cycle, and its data hold until the next read.
module hfi_cleared_ram #(
    parameter int unsigned Width = 8,
    parameter int unsigned Depth = 64,
    parameter int unsigned RowWords = 32,
    localparam int unsigned AddressBits = $clog2(Depth)
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                   read_i,
    input  logic [AddressBits-1:0] read_address_i,
    output logic [      Width-1:0] read_data_o,

    input logic                   write_i,
    input logic [AddressBits-1:0] write_address_i,
    input logic [      Width-1:0] write_data_i
);

  localparam int unsigned Rows = Depth / RowWords;
  localparam int unsigned ColumnBits = $clog2(RowWords);

  logic [Width-1:0] words_q[Depth];
  logic [RowWords-1:0] written_q[Rows];
  logic [Rows-1:0] row_used_q;

  logic [AddressBits-ColumnBits-1:0] read_row, write_row;
  logic [ColumnBits-1:0] read_column, write_column;
  assign {read_row, read_column}   = read_address_i;
  assign {write_row, write_column} = write_address_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) row_used_q <= '0;
    else if (write_i) row_used_q[write_row] <= 1'b1;
  end

  always_ff @(posedge clk_i) begin
    if (write_i) begin
      words_q[write_address_i] <= write_data_i;
      if (row_used_q[write_row]) written_q[write_row][write_column] <= 1'b1;
      else written_q[write_row] <= RowWords'(1) << write_column;
    end
  end

  logic [Width-1:0] stored_q, forwarded_q;
  logic [RowWords-1:0] row_q;
  logic [ColumnBits-1:0] column_q;
  logic row_valid_q, forward_q;

  always_ff @(posedge clk_i) begin
    if (read_i) begin
      stored_q <= words_q[read_address_i];
      row_q <= written_q[read_row];
      column_q <= read_column;
      row_valid_q <= row_used_q[read_row];
      forward_q <= write_i && write_address_i == read_address_i;
      forwarded_q <= write_data_i;
    end
  end

  assign read_data_o = forward_q ? forwarded_q : row_valid_q && row_q[column_q] ? stored_q : '0;

  ReadInRange :
  assert property (@(posedge clk_i) disable iff (!rst_ni) read_i |-> 32'(read_address_i) < Depth);
  WriteInRange :
  assert property (@(posedge clk_i) disable iff (!rst_ni) write_i |-> 32'(write_address_i) < Depth);

endmodule
