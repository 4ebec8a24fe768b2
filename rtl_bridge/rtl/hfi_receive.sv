// The HFI's receive path. Values: docs/spec/receive-core.md. Ports: docs/spec/receive-ports.md.
//
//   beats    -> header buffer -> parser  -+-> hfi_pipeline -+-> piece, entry and tail queues
//   requests -> holding stage -> decoder -+                 +-> response queue
//
// This module chooses what enters the pipeline. Back-pressure and stalls act only there: a packet
// or access issues once its outputs are sure of room, and a stalled packet waits in the header
// buffer, where accesses pass it, to be issued again after each write.
module hfi_receive
  import hfi_receive_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input  logic         hdr_valid_i,
    output logic         hdr_ready_o,
    input  logic [127:0] hdr_data_i,
    input  logic [ 15:0] hdr_received_bytes_i,
    input  logic         hdr_sc4_i,
    input  logic         hdr_hcrc_error_i,
    input  logic         hdr_icrc_error_i,
    input  logic         hdr_dc_error_i,
    input  logic         hdr_dc_uncorrectable_i,
    input  logic         hdr_ecc_error_i,

    input  logic        req_valid_i,
    output logic        req_ready_o,
    input  logic        req_write_i,
    input  logic [31:0] req_address_i,
    input  logic [63:0] req_data_i,

    output logic        rsp_valid_o,
    input  logic        rsp_ready_i,
    output logic [63:0] rsp_data_o,

    output logic        dma_valid_o,
    input  logic        dma_ready_i,
    output logic [47:0] dma_address_o,
    output logic [13:0] dma_bytes_o,

    output logic         entry_valid_o,
    input  logic         entry_ready_i,
    output logic [ 47:0] entry_rhf_address_o,
    output logic         entry_has_header_o,
    output logic [447:0] entry_header_o,
    output logic [ 63:0] entry_rhf_o,

    output logic        tail_valid_o,
    input  logic        tail_ready_i,
    output logic [47:0] tail_address_o,
    output logic [18:0] tail_dwords_o,

    output logic       retire_valid_o,
    output logic       retire_packet_o,
    output logic [7:0] retire_context_o,
    output logic [6:0] retire_events_o,
    output logic [1:0] retire_pieces_o,
    output logic       retire_entry_o,
    output logic       retire_tail_o,

    output logic stall_queue_o,
    output logic stall_eager_o,
    output logic idle_o
);

  logic issue_packet, issue_access, stall_queue, stall_eager, packet_done, access_done, write_done;

  // ---- Packets in ----

  link_status_t link_status, next_status;
  logic [25:0][7:0] next_header;
  header_t oldest_header;
  logic packet_valid, headers_empty;
  logic [7:0] packet_context;
  logic [4:0] packet_flow;
  packet_t packet;

  assign link_status = '{
          received_bytes: hdr_received_bytes_i,
          sc4: hdr_sc4_i,
          hcrc_error: hdr_hcrc_error_i,
          icrc_error: hdr_icrc_error_i,
          dc_error: hdr_dc_error_i,
          dc_uncorrectable: hdr_dc_uncorrectable_i,
          ecc_error: hdr_ecc_error_i
      };

  hfi_header_buffer u_header_buffer (
      .clk_i,
      .rst_ni,
      .beat_valid_i(hdr_valid_i),
      .beat_ready_o(hdr_ready_o),
      .beat_i(hdr_data_i),
      .status_i(link_status),
      .next_valid_o(packet_valid),
      .next_header_o(next_header),
      .next_status_o(next_status),
      .issue_i(issue_packet),
      .oldest_header_o(oldest_header),
      .retire_i(packet_done),
      .rewind_i(stall_queue || stall_eager),
      .empty_o(headers_empty)
  );

  hfi_header_parser u_header_parser (
      .header_i (next_header),
      .status_i (next_status),
      .context_o(packet_context),
      .flow_o   (packet_flow),
      .packet_o (packet)
  );

  // ---- Accesses in ----

  request_t request_q;
  logic request_valid_q;
  logic [7:0] access_context;
  logic [4:0] access_flow;
  access_t access;

  assign req_ready_o = !request_valid_q || issue_access;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) request_valid_q <= 1'b0;
    else if (req_ready_o) request_valid_q <= req_valid_i;
    if (req_valid_i && req_ready_o) begin
      request_q <= '{write: req_write_i, address: req_address_i, data: req_data_i};
    end
  end

  hfi_register_decoder u_register_decoder (
      .request_i(request_q),
      .context_o(access_context),
      .flow_o(access_flow),
      .access_o(access)
  );

  // ---- Issue ----

  logic piece_room, entry_room, tail_room, response_room, packet_turn, context_busy;

  // Packets go first. They arrive four cycles apart at best, so they cannot starve accesses.
  assign packet_turn = packet_valid && !stall_queue_o && !stall_eager_o &&
      piece_room && entry_room && tail_room;
  assign issue_packet = packet_turn && !context_busy;
  assign issue_access = !packet_turn && request_valid_q && response_room && !context_busy;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || write_done) begin
      stall_queue_o <= 1'b0;
      stall_eager_o <= 1'b0;
    end else begin
      if (stall_queue) stall_queue_o <= 1'b1;
      if (stall_eager) stall_eager_o <= 1'b1;
    end
  end

  logic [7:0] done_context;
  events_t events;
  pieces_t pieces;
  logic entry_valid, tail_valid, pipeline_empty;
  entry_t entry;
  tail_t tail;
  logic [63:0] response;

  hfi_pipeline u_pipeline (
      .clk_i,
      .rst_ni,
      .issue_packet_i(issue_packet),
      .issue_access_i(issue_access),
      .context_i(packet_turn ? packet_context : access_context),
      .flow_i(packet_turn ? packet_flow : access_flow),
      .packet_i(packet),
      .access_i(access),
      .context_busy_o(context_busy),
      .stall_queue_o(stall_queue),
      .stall_eager_o(stall_eager),
      .packet_done_o(packet_done),
      .context_o(done_context),
      .events_o(events),
      .pieces_o(pieces),
      .entry_valid_o(entry_valid),
      .entry_o(entry),
      .tail_valid_o(tail_valid),
      .tail_o(tail),
      .access_done_o(access_done),
      .write_done_o(write_done),
      .response_o(response),
      .empty_o(pipeline_empty)
  );

  // ---- Outputs ----

  hfi_piece_stream u_piece_stream (
      .clk_i,
      .rst_ni,
      .room_o  (piece_room),
      .pieces_i(pieces),
      .valid_o (dma_valid_o),
      .ready_i (dma_ready_i),
      .piece_o ({dma_address_o, dma_bytes_o})
  );

  hfi_fifo #(
      .Width($bits(entry_t) + $bits(header_t))
  ) u_entries (
      .clk_i,
      .rst_ni,
      .room_o (entry_room),
      .push_i (entry_valid),
      .data_i ({entry, oldest_header}),
      .valid_o(entry_valid_o),
      .ready_i(entry_ready_i),
      .data_o ({entry_has_header_o, entry_rhf_address_o, entry_rhf_o, entry_header_o})
  );

  hfi_fifo #(
      .Width($bits(tail_t))
  ) u_tails (
      .clk_i,
      .rst_ni,
      .room_o (tail_room),
      .push_i (tail_valid),
      .data_i (tail),
      .valid_o(tail_valid_o),
      .ready_i(tail_ready_i),
      .data_o ({tail_address_o, tail_dwords_o})
  );

  hfi_fifo #(
      .Width(64)
  ) u_responses (
      .clk_i,
      .rst_ni,
      .room_o (response_room),
      .push_i (access_done),
      .data_i (response),
      .valid_o(rsp_valid_o),
      .ready_i(rsp_ready_i),
      .data_o (rsp_data_o)
  );

  always_ff @(posedge clk_i) begin
    retire_valid_o <= rst_ni && (packet_done || access_done);
    retire_packet_o <= packet_done;
    retire_context_o <= done_context;
    retire_events_o <= events;
    retire_pieces_o <= pieces.count;
    retire_entry_o <= entry_valid;
    retire_tail_o <= tail_valid;
  end

  assign idle_o = headers_empty && !request_valid_q && pipeline_empty && !retire_valid_o &&
      !dma_valid_o && !entry_valid_o && !tail_valid_o && !rsp_valid_o;

  OneStallReason :
  assert property (@(posedge clk_i) disable iff (!rst_ni) !(stall_queue_o && stall_eager_o));
  NothingPassesAStalledPacket :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   stall_queue_o || stall_eager_o |-> !packet_done && !headers_empty);

endmodule
