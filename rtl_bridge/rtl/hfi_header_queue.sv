// "Header queue": whether a queue has room, where its next entry goes, and the queue after that.
module hfi_header_queue
  import hfi_receive_pkg::*;
(
    input  queue_t queue_i,
    output slot_t  slot_o,
    output tail_t  tail_o,
    output queue_t stepped_queue_o
);

  localparam logic [3:0] LastRcvSeq = 4'd13;

  logic [18:0] entry_dwords, queue_dwords;
  always_comb begin
    case (queue_i.size_code)
      3'd1: {entry_dwords, queue_dwords} = {19'd2, 19'({queue_i.count, 6'd0})};
      3'd2: {entry_dwords, queue_dwords} = {19'd16, 19'({queue_i.count, 9'd0})};
      3'd4: {entry_dwords, queue_dwords} = {19'd32, 19'({queue_i.count, 10'd0})};
      default: {entry_dwords, queue_dwords} = '0;
    endcase
  end

  logic [18:0] entry_end_dwords, next_tail_dwords;
  logic [3:0] rcv_seq;
  logic exists, full;

  assign entry_end_dwords = queue_i.tail_dwords + entry_dwords;
  assign next_tail_dwords = entry_end_dwords == queue_dwords ? '0 : entry_end_dwords;
  assign rcv_seq = queue_i.last_rcv_seq == LastRcvSeq ? 4'd1 : queue_i.last_rcv_seq + 4'd1;
  assign exists = queue_dwords != '0;
  assign full = next_tail_dwords == queue_i.head_dwords;

  assign slot_o = '{
          enabled: queue_i.enable,
          room: exists && !full,
          stall: exists && full && queue_i.dont_drop,
          has_header: entry_dwords != 19'd2,
          wants_tail: queue_i.tail_upd,
          rhf_address: {queue_i.address, 3'd0} + 48'({entry_end_dwords, 2'd0}) - 48'd8,
          hdrq_offset: entry_dwords == 19'd32 ? 9'd16 : 9'd0,
          rcv_seq: rcv_seq
      };

  assign tail_o = '{address: {queue_i.tail_address, 3'd0}, dwords: next_tail_dwords};

  always_comb begin
    stepped_queue_o = queue_i;
    stepped_queue_o.tail_dwords = next_tail_dwords;
    stepped_queue_o.last_rcv_seq = rcv_seq;
  end

endmodule
