// The RcvArray (4, "RcvArray entries"). Even and odd entries lie in two banks, so one read gives
// a whole pair, a cycle later. Ranges start at multiples of 8, so their pairs are the array's.
module hfi_rcv_array
  import hfi_receive_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    // A packet reads a pair of one of its context's ranges, and a register access one of the array.
    input logic          packet_read_i,
    input range_t        range_i,
    input logic   [ 9:0] range_pair_i,
    input logic          register_read_i,
    input logic   [14:0] array_pair_i,

    output buffer_t      [1:0] buffers_o,
    output array_entry_t [1:0] entries_o,

    input logic                write_i,
    input logic         [15:0] write_index_i,
    input array_entry_t        write_entry_i
);

  localparam int unsigned Pairs = 32768;

  logic [15:0] packet_pair;
  logic exists_q;

  assign packet_pair = 16'({range_i.base, 2'd0}) + 16'(range_pair_i);

  always_ff @(posedge clk_i) begin
    if (packet_read_i) begin
      exists_q <= 9'(range_pair_i[9:2]) < range_i.count && packet_pair < 16'(Pairs);
    end
  end

  for (genvar bank = 0; bank < 2; bank++) begin : g_bank
    hfi_cleared_ram #(
        .Width($bits(array_entry_t)),
        .Depth(Pairs),
        .RowWords(128)
    ) u_entries (
        .clk_i,
        .rst_ni,
        .read_i(packet_read_i || register_read_i),
        .read_address_i(packet_read_i ? packet_pair[14:0] : array_pair_i),
        .read_data_o(entries_o[bank]),
        .write_i(write_i && write_index_i[0] == 1'(bank)),
        .write_address_i(write_index_i[15:1]),
        .write_data_i(write_entry_i)
    );

    assign buffers_o[bank].address = {entries_o[bank].page, 12'd0};
    assign buffers_o[bank].bytes   = exists_q ? size_code_bytes(entries_o[bank].size_code) : '0;
  end

  OneReader :
  assert property (@(posedge clk_i) disable iff (!rst_ni) !(packet_read_i && register_read_i));

endmodule
