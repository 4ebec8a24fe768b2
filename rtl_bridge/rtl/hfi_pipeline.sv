// The receive state, and the three stages that packets and register accesses pass through, in one
// order and at up to one a cycle. No stage ever waits.
//
//   issue    reads the context
//   lookup   finds the type; reads the header queue, the RcvArray and the tidflow entry
//   commit   decides, and makes every change of state
//
// Each memory forwards what commit writes to a read in the same cycle. That settles every hazard
// but one: a context is read two stages before it is written. So an operation must not issue
// straight behind one that may change its context, which context_busy_o announces.
module hfi_pipeline
  import hfi_receive_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    // Issue stage.
    input  logic          issue_packet_i,
    input  logic          issue_access_i,
    input  logic    [7:0] context_i,
    input  logic    [4:0] flow_i,
    input  packet_t       packet_i,
    input  access_t       access_i,
    output logic          context_busy_o,

    // Commit stage. A packet that stalls leaves the pipeline, and so do the packets behind it.
    output logic           stall_queue_o,
    output logic           stall_eager_o,
    output logic           packet_done_o,
    output logic    [ 7:0] context_o,
    output events_t        events_o,
    output pieces_t        pieces_o,
    output logic           entry_valid_o,
    output entry_t         entry_o,
    output logic           tail_valid_o,
    output tail_t          tail_o,
    output logic           access_done_o,
    output logic           write_done_o,
    output logic    [63:0] response_o,

    output logic empty_o
);

  logic lookup_packet_q, lookup_access_q, commit_packet_q, commit_access_q, stall;

  assign stall   = stall_queue_o || stall_eager_o;
  assign empty_o = !(lookup_packet_q || lookup_access_q || commit_packet_q || commit_access_q);

  always_ff @(posedge clk_i) begin
    lookup_packet_q <= rst_ni && issue_packet_i && !stall;
    commit_packet_q <= rst_ni && lookup_packet_q && !stall;
    lookup_access_q <= rst_ni && issue_access_i;
    commit_access_q <= rst_ni && lookup_access_q;
  end

  // ---- Issue ----

  logic issue, context_exists;
  assign issue = issue_packet_i || issue_access_i;
  assign context_exists = context_i < 8'(Contexts);

  logic [7:0] named_context_q;
  logic [4:0] flow_q;
  logic context_exists_q;
  packet_t packet_q;
  access_t access_q;

  always_ff @(posedge clk_i) begin
    if (issue) begin
      named_context_q <= context_i;
      flow_q <= flow_i;
      context_exists_q <= context_exists;
    end
    if (issue_packet_i) packet_q <= packet_i;
    if (issue_access_i) access_q <= access_i;
  end

  // ---- Lookup ----

  context_t named;
  options_t options_d, options_q;
  kind_t kind;

  hfi_classifier u_classifier (
      .claim_i(packet_q.claim),
      .context_enabled_i(context_exists_q && named.control.enable),
      .job_key_enable_i(named.job_key_enable),
      .job_key_i(named.job_key),
      .fecn_rule_i(options_d.fecn_rule),  // forwarded from a write in the commit stage
      .kind_o(kind)
  );

  logic lookup, lookup_eager, lookup_expected, lookup_changes_context;
  logic [7:0] lookup_context;

  assign lookup = lookup_packet_q || lookup_access_q;
  assign lookup_eager = lookup_packet_q && kind.rcv_type == TypeEager;
  assign lookup_expected = lookup_packet_q && kind.rcv_type == TypeExpected;
  assign lookup_context = lookup_access_q || lookup_eager || lookup_expected ? named_context_q : '0;

  function automatic logic changes_context(register_e name);
    return name inside {RcvCtxtCtrl, RcvEgrCtrl, RcvTidCtrl, RcvKeyCtrl, RcvEgrIndexHead};
  endfunction

  assign lookup_changes_context = lookup_eager ||
      (lookup_access_q && access_q.write && changes_context(access_q.name));
  assign context_busy_o = lookup_changes_context && named_context_q == context_i;

  logic [7:0] commit_context_q;
  context_t state_q;
  kind_t kind_q;
  target_t target_q;
  logic [19:0] generation_q;
  logic [10:0] seq_num_q;
  logic sh_q;
  length_t payload_bytes_q;
  report_t report_q;
  access_t commit_q;

  always_ff @(posedge clk_i) begin
    if (lookup) begin
      commit_context_q <= lookup_context;
      state_q <= named;
    end
    if (lookup_packet_q) begin
      kind_q <= kind;
      target_q <= packet_q.target;
      generation_q <= packet_q.generation;
      seq_num_q <= packet_q.seq_num;
      sh_q <= packet_q.sh;
      payload_bytes_q <= packet_q.payload_bytes;
      report_q <= packet_q.report;
    end
    if (lookup_access_q) commit_q <= access_q;
  end

  // ---- Tables: read by the stages above, written by the one below ----

  logic write_context, update_ring, update_flow, sound;
  context_t context_d;
  queue_t queue, written_queue, stepped_queue;

  hfi_cleared_ram #(
      .Width($bits(context_t)),
      .Depth(Contexts)
  ) u_contexts (
      .clk_i,
      .rst_ni,
      .read_i(issue && context_exists),
      .read_address_i(context_i),
      .read_data_o(named),
      .write_i(write_context),
      .write_address_i(commit_context_q),
      .write_data_i(context_d)
  );

  hfi_cleared_ram #(
      .Width($bits(queue_t)),
      .Depth(Contexts)
  ) u_queues (
      .clk_i,
      .rst_ni,
      .read_i(lookup),
      .read_address_i(lookup_context),
      .read_data_o(queue),
      .write_i(write_done_o || entry_valid_o),
      .write_address_i(commit_context_q),
      .write_data_i(commit_access_q ? written_queue : stepped_queue)
  );

  logic [9:0] eager_pair;
  buffer_t [1:0] buffers;
  array_entry_t [1:0] array_entries;

  hfi_rcv_array u_rcv_array (
      .clk_i,
      .rst_ni,
      .packet_read_i(lookup_eager || lookup_expected),
      .range_i(lookup_eager ? named.eager_range : named.expected_range),
      .range_pair_i(lookup_eager ? eager_pair : packet_q.tid),
      .register_read_i(lookup_access_q && access_q.name == RcvArray),
      .array_pair_i(access_q.array_index[15:1]),
      .buffers_o(buffers),
      .entries_o(array_entries),
      .write_i(write_done_o && commit_q.name == RcvArray && commit_q.data[63]),
      .write_index_i(commit_q.array_index),
      .write_entry_i(commit_q.data[39:0])
  );

  flow_row_t row;
  logic [63:0] tidflow_value;

  hfi_tidflow u_tidflow (
      .clk_i,
      .rst_ni,
      .select_i(lookup_expected || (lookup_access_q && access_q.name == RcvTidFlowTable)),
      .context_i(named_context_q),
      .flow_i(flow_q),
      .read_data_o(tidflow_value),
      .write_i(write_done_o && commit_q.name == RcvTidFlowTable),
      .write_data_i(commit_q.data),
      .enable_i(state_q.control.tid_flow_enable),
      .generation_i(generation_q),
      .sequence_i(seq_num_q),
      .sh_i(sh_q),
      .generation_mismatch_o(row.generation_mismatch),
      .sequence_mismatch_o(row.sequence_mismatch),
      .suppressible_o(row.suppressible),
      .withhold_header_o(row.withhold_header),
      .drop_payload_o(row.drop_payload),
      .commit_i(update_flow),
      .sound_i(sound)
  );

  assign options_d = write_done_o && commit_q.name == RcvOptions ? commit_q.data[1:0] : options_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) options_q <= '0;
    else options_q <= options_d;
  end

  // ---- Commit of a packet ----

  eager_outcome_t eager;
  expected_outcome_t expected;
  ring_place_t ring_tail;
  slot_t slot;

  hfi_eager_ring u_eager_ring (
      .clk_i,
      .rst_ni,
      .lookup_i(lookup_eager),
      .payload_bytes_i(packet_q.payload_bytes),
      .groups_i(named.eager_range.count),
      .size_code_i(named.egr_buf_size),
      .one_packet_per_buffer_i(named.control.one_packet_per_egr_buffer),
      .dont_drop_i(named.control.dont_drop_egr_full),
      .tail_i(named.ring_tail),
      .head_i(named.ring_head),
      .pair_o(eager_pair),
      .buffers_i(buffers),
      .outcome_o(eager),
      .tail_o(ring_tail)
  );

  hfi_expected_receive u_expected_receive (
      .target_i(target_q),
      .payload_bytes_i(payload_bytes_q),
      .errors_i(report_q.errors),
      .buffers_i(buffers),
      .row_i(row),
      .ecc_erratum_i(options_q.ecc_erratum),
      .sound_o(sound),
      .outcome_o(expected)
  );

  hfi_header_queue u_header_queue (
      .queue_i(queue),
      .slot_o(slot),
      .tail_o,
      .stepped_queue_o(stepped_queue)
  );

  hfi_delivery u_delivery (
      .clk_i,
      .rst_ni,
      .valid_i(commit_packet_q),
      .kind_i(kind_q),
      .report_i(report_q),
      .eager_i(eager),
      .expected_i(expected),
      .slot_i(slot),
      .stall_queue_o,
      .stall_eager_o,
      .update_ring_o(update_ring),
      .update_flow_o(update_flow),
      .pieces_o,
      .entry_valid_o,
      .entry_o,
      .tail_valid_o,
      .events_o
  );

  assign packet_done_o = commit_packet_q && !stall;
  assign context_o = commit_context_q;

  // ---- Commit of an access ----

  context_t written_context;
  logic [63:0] read_data;

  hfi_register_view u_register_view (
      .register_i(commit_q.name),
      .write_data_i(commit_q.data[47:0]),
      .options_i(options_q),
      .context_i(state_q),
      .queue_i(queue),
      .array_entry_i(array_entries[commit_q.array_index[0]]),
      .tidflow_i(tidflow_value),
      .read_data_o(read_data),
      .written_context_o(written_context),
      .written_queue_o(written_queue)
  );

  assign access_done_o = commit_access_q;
  assign write_done_o = commit_access_q && commit_q.write;
  assign response_o = commit_q.write ? '0 : read_data;

  assign write_context = update_ring || (write_done_o && changes_context(commit_q.name));

  always_comb begin
    context_d = state_q;
    if (commit_access_q) context_d = written_context;
    else context_d.ring_tail = ring_tail;
  end

  OneIssueACycle :
  assert property (@(posedge clk_i) disable iff (!rst_ni) !(issue_packet_i && issue_access_i));
  ContextNeverStale :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   lookup && write_context |-> named_context_q != commit_context_q);
  EnableCopiesAgree :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   commit_access_q |-> queue.enable == state_q.control.enable);

endmodule
