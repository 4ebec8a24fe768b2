// The steps of "Expected packets", given the packet's RcvArray pair and its row of 5.2.
module hfi_expected_receive
  import hfi_receive_pkg::*;
(
    input  target_t                 target_i,
    input  length_t                 payload_bytes_i,
    input  data_errors_t            errors_i,
    input  buffer_t           [1:0] buffers_i,
    input  flow_row_t               row_i,
    input  logic                    ecc_erratum_i,
    output logic                    sound_o,
    output expected_outcome_t       outcome_o
);

  localparam length_t ErratumBytes = 14'd32;
  localparam data_errors_t EccAlone = '{ecc: 1'b1, default: 1'b0};

  buffer_t first, second;
  logic both;
  assign both   = target_i.tid_ctrl == 2'd3;
  assign first  = target_i.tid_ctrl == 2'd2 ? buffers_i[1] : buffers_i[0];
  assign second = buffers_i[1];

  logic [22:0] start_bytes, end_bytes, first_bytes, range_bytes;
  assign start_bytes = 23'(target_i.offset_bytes);
  assign end_bytes   = start_bytes + 23'(payload_bytes_i);
  assign first_bytes = 23'(first.bytes);
  assign range_bytes = both ? first_bytes + 23'(second.bytes) : first_bytes;

  logic tid_error, ecc_unnoticed, suppressed;
  assign tid_error = first.bytes == '0 || (both && second.bytes == '0) || end_bytes > range_bytes;
  assign ecc_unnoticed = ecc_erratum_i && errors_i == EccAlone && row_i.suppressible &&
      payload_bytes_i <= ErratumBytes;
  assign sound_o = !tid_error && (errors_i == '0 || ecc_unnoticed);
  assign suppressed = sound_o && row_i.suppressible;

  pieces_t pieces;
  always_comb begin
    pieces.first  = '{address: first.address + 48'(start_bytes), bytes: payload_bytes_i};
    pieces.second = '{address: second.address, bytes: length_t'(end_bytes - first_bytes)};
    if (!sound_o || payload_bytes_i == '0 || row_i.drop_payload) pieces.count = 2'd0;
    else if (end_bytes <= first_bytes) pieces.count = 2'd1;
    else if (start_bytes >= first_bytes) begin
      pieces.count = 2'd1;
      pieces.first.address = second.address + 48'(start_bytes) - 48'(first_bytes);
    end else begin
      pieces.count = 2'd2;
      pieces.first.bytes = length_t'(first_bytes - start_bytes);
    end
  end

  assign outcome_o = '{
          generation_mismatch: row_i.generation_mismatch,
          sequence_mismatch: row_i.sequence_mismatch,
          tid_error: tid_error,
          suppressed: suppressed,
          header_due: !suppressed && !row_i.withhold_header,
          pieces: pieces
      };

endmodule
