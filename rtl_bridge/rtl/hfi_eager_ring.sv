// The steps of "Eager packets". Steps 1 and 2 choose a buffer in the lookup stage, so that its
// RcvArray entry is there for steps 3 to 6 in the commit stage.
module hfi_eager_ring
  import hfi_receive_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    // Lookup stage.
    input  logic               lookup_i,
    input  length_t            payload_bytes_i,
    input  logic        [ 8:0] groups_i,
    input  logic        [ 2:0] size_code_i,
    input  logic               one_packet_per_buffer_i,
    input  logic               dont_drop_i,
    input  ring_place_t        tail_i,
    input  logic        [10:0] head_i,
    output logic        [ 9:0] pair_o,

    // Commit stage.
    input  buffer_t        [1:0] buffers_i,
    output eager_outcome_t       outcome_o,
    output ring_place_t          tail_o
);

  localparam logic [11:0] MaxBuffers = 12'd2048;

  logic [11:0] buffers;
  assign buffers = {groups_i, 3'd0} < MaxBuffers ? {groups_i, 3'd0} : MaxBuffers;

  function automatic logic [10:0] next_index(logic [10:0] index, logic [11:0] count);
    return 12'(index) + 12'd1 == count ? '0 : index + 11'd1;
  endfunction

  buffer_bytes_t buffer_bytes, end_bytes;
  logic wanted, hopeless;
  logic [10:0] after_tail, after_place;
  ring_place_t place;

  assign buffer_bytes = size_code_bytes({1'b0, size_code_i});
  assign end_bytes = 22'({tail_i.offset_blocks, 6'd0}) + 22'(payload_bytes_i);
  assign wanted = payload_bytes_i != '0;
  assign hopeless = buffers == '0 || 22'(payload_bytes_i) > buffer_bytes;
  assign after_tail = next_index(tail_i.index, buffers);

  always_comb begin
    place = tail_i;
    if (wanted && !hopeless && after_tail != head_i && end_bytes > buffer_bytes) begin
      place = '{index: after_tail, offset_blocks: '0};
    end
  end

  assign after_place = next_index(place.index, buffers);
  assign pair_o = place.index[10:1];

  logic wanted_q, hopeless_q, full_q, dont_drop_q;
  length_t payload_bytes_q;
  buffer_bytes_t buffer_bytes_q;
  ring_place_t place_q, beyond_q;

  always_ff @(posedge clk_i) begin
    if (lookup_i) begin
      wanted_q <= wanted;
      hopeless_q <= hopeless;
      full_q <= after_place == head_i;
      dont_drop_q <= dont_drop_i;
      payload_bytes_q <= payload_bytes_i;
      buffer_bytes_q <= buffer_bytes;
      place_q <= place;
      if (one_packet_per_buffer_i) beyond_q <= '{index: after_place, offset_blocks: '0};
      else begin
        beyond_q.index <= place.index;
        beyond_q.offset_blocks <= place.offset_blocks + 13'((15'(payload_bytes_i) + 15'd63) >> 6);
      end
    end
  end

  buffer_t buffer;
  assign buffer = buffers_i[place_q.index[0]];

  always_comb begin
    outcome_o = '0;
    tail_o = place_q;
    if (wanted_q) begin
      if (hopeless_q) outcome_o.eager_full = 1'b1;
      else if (full_q) begin
        outcome_o.stall = dont_drop_q;
        outcome_o.eager_full = !dont_drop_q;
      end else if (buffer.bytes < buffer_bytes_q) outcome_o.tid_invalid = 1'b1;
      else begin
        outcome_o.placed = 1'b1;
        outcome_o.egr_index = place_q.index;
        outcome_o.egr_offset = place_q.offset_blocks[11:0];
        outcome_o.piece.address = buffer.address + 48'({place_q.offset_blocks, 6'd0});
        outcome_o.piece.bytes = payload_bytes_q;
        tail_o = beyond_q;
      end
    end
  end

  TailInRing :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   lookup_i |-> tail_i.index == '0 || 12'(tail_i.index) < buffers);
  PayloadInBuffer :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   lookup_i |=> !outcome_o.placed ||
                   22'({place_q.offset_blocks, 6'd0}) + 22'(payload_bytes_q) <= buffer.bytes);

endmodule
