// Settles the fate of the packet in the commit stage (1.3, steps 6 and 7), and makes its RHF and
// its "Events". With no packet there, it asks for nothing.
module hfi_delivery
  import hfi_receive_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input logic              valid_i,
    input kind_t             kind_i,
    input report_t           report_i,
    input eager_outcome_t    eager_i,
    input expected_outcome_t expected_i,
    input slot_t             slot_i,

    output logic stall_queue_o,
    output logic stall_eager_o,
    output logic update_ring_o,
    output logic update_flow_o,

    output pieces_t pieces_o,
    output logic    entry_valid_o,
    output entry_t  entry_o,
    output logic    tail_valid_o,
    output events_t events_o
);

  logic eager, expected, for_kernel;
  assign eager = valid_i && kind_i.rcv_type == TypeEager;
  assign expected = valid_i && kind_i.rcv_type == TypeExpected;
  assign for_kernel = valid_i && !eager && !expected;

  logic header_due, blocked;
  assign header_due = eager || (expected && expected_i.header_due) ||
      (for_kernel && slot_i.enabled);
  assign blocked = header_due && !slot_i.room;

  assign stall_queue_o = header_due && slot_i.stall;
  assign stall_eager_o = eager && !blocked && eager_i.stall;
  assign update_ring_o = eager && !blocked && !eager_i.stall;
  assign update_flow_o = expected && !blocked;
  assign entry_valid_o = header_due && !blocked && !stall_eager_o;
  assign tail_valid_o = entry_valid_o && slot_i.wants_tail;

  always_comb begin
    pieces_o = expected_i.pieces;
    if (update_ring_o) begin
      pieces_o.count = 2'(eager_i.placed);
      pieces_o.first = eager_i.piece;
    end else if (!update_flow_o) pieces_o.count = 2'd0;
  end

  assign events_o = '{
          header_overflow: blocked && !slot_i.stall,
          sequence_mismatch: expected && expected_i.sequence_mismatch,
          generation_mismatch: expected && expected_i.generation_mismatch,
          eager_full: update_ring_o && eager_i.eager_full,
          tid_invalid: (update_ring_o && eager_i.tid_invalid) ||
              (update_flow_o && expected_i.tid_error),
          header_suppressed: expected && expected_i.suppressed,
          fecn_diverted: update_ring_o && kind_i.diverted
      };

  rhf_t rhf;
  always_comb begin
    rhf = '0;
    rhf.pkt_len = report_i.pkt_len_dwords;
    rhf.rcv_type = kind_i.rcv_type;
    rhf.dc_info = report_i.sc4;
    rhf.rcv_seq = slot_i.rcv_seq;
    rhf.hdrq_offset = slot_i.hdrq_offset;
    rhf.khdr_len_err = report_i.errors.khdr_len && !for_kernel;
    rhf.dc_unc_err = report_i.errors.dc_unc;
    rhf.dc_err = report_i.errors.dc;
    rhf.tid_err = events_o.eager_full || events_o.tid_invalid;
    rhf.len_err = report_i.errors.len;
    rhf.ecc_err = report_i.errors.ecc;
    rhf.icrc_err = report_i.errors.icrc;
    if (events_o.generation_mismatch) rhf.rcv_type_err = FlowGenerationErr;
    else if (events_o.sequence_mismatch) rhf.rcv_type_err = FlowSequenceErr;
    else rhf.rcv_type_err = kind_i.type_error;
    if (eager) begin
      rhf.use_egr_bfr = eager_i.placed;
      rhf.egr_index   = eager_i.egr_index;
      rhf.egr_offset  = eager_i.egr_offset;
    end
  end

  assign entry_o = '{has_header: slot_i.has_header, rhf_address: slot_i.rhf_address, rhf: rhf};

  RcvSeqInRange :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   entry_valid_o |-> rhf.rcv_seq >= 4'd1 && rhf.rcv_seq <= 4'd13);
  OneMismatchAtMost :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   !(events_o.generation_mismatch && events_o.sequence_mismatch));
  TidErrorWritesNoPayload :
  assert property (@(posedge clk_i) disable iff (!rst_ni) rhf.tid_err |-> pieces_o.count == 2'd0);
  HeldPacketChangesNothing :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   stall_queue_o || stall_eager_o || events_o.header_overflow |->
                   !update_ring_o && !update_flow_o && !entry_valid_o && pieces_o.count == 2'd0);

endmodule
