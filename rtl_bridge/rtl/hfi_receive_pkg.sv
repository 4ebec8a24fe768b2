// Types shared by the receive path. Throughout the RTL, section numbers refer to
// docs/spec/hfi-hardware.md, and quoted titles to docs/spec/receive-core.md.
package hfi_receive_pkg;

  localparam int unsigned Contexts = 160;

  typedef logic [47:0] address_t;
  typedef logic [55:0][7:0] header_t;
  typedef logic [13:0] length_t;
  typedef logic [21:0] buffer_bytes_t;

  // ---- Packets ----

  typedef struct packed {
    logic [15:0] received_bytes;
    logic sc4;
    logic hcrc_error;
    logic icrc_error;
    logic dc_error;
    logic dc_uncorrectable;
    logic ecc_error;
  } link_status_t;

  typedef struct packed {
    logic icrc;
    logic ecc;
    logic len;
    logic dc;
    logic dc_unc;
    logic khdr_len;
  } data_errors_t;

  typedef enum logic [2:0] {
    TypeExpected = 3'd0,
    TypeEager    = 3'd1,
    TypeIb       = 3'd2,
    TypeError    = 3'd3
  } rcv_type_e;

  // RcvTypeErr (2.1). What a code means depends on the type.
  typedef logic [2:0] type_error_t;
  localparam type_error_t NoTypeErr = 3'd0;
  localparam type_error_t OpCodeErr = 3'd1;
  localparam type_error_t KHdrMinLenErr = 3'd2;
  localparam type_error_t KHdrHcrcErr = 3'd3;
  localparam type_error_t KHdrKVerErr = 3'd4;
  localparam type_error_t ContextErr = 3'd5;
  localparam type_error_t FlowSequenceErr = 3'd2;
  localparam type_error_t FlowGenerationErr = 3'd4;

  // What the header alone says about a packet's type.
  typedef struct packed {
    logic kdeth;
    type_error_t header_error;
    logic [15:0] job_key;
    logic names_tid;
    logic hides_fecn;
  } claim_t;

  // Where an expected packet asks to go.
  typedef struct packed {
    logic [1:0] tid_ctrl;
    logic [20:0] offset_bytes;
  } target_t;

  // What every type of packet reports in its RHF.
  typedef struct packed {
    logic [11:0] pkt_len_dwords;
    logic sc4;
    data_errors_t errors;
  } report_t;

  typedef struct packed {
    claim_t claim;
    logic [9:0] tid;
    target_t target;
    logic [19:0] generation;
    logic [10:0] seq_num;
    logic sh;
    length_t payload_bytes;
    report_t report;
  } packet_t;

  typedef struct packed {
    rcv_type_e rcv_type;
    type_error_t type_error;
    logic diverted;
  } kind_t;

  // ---- Registers ----

  typedef enum logic [4:0] {
    Unmapped,
    RcvOptions,
    RcvCtxtCtrl,
    RcvEgrCtrl,
    RcvTidCtrl,
    RcvKeyCtrl,
    RcvHdrAddr,
    RcvHdrCnt,
    RcvHdrEntSize,
    RcvHdrTailAddr,
    RcvArray,
    RcvHdrTail,
    RcvHdrHead,
    RcvEgrIndexTail,
    RcvEgrIndexHead,
    RcvEgrOffsetTail,
    RcvTidFlowTable
  } register_e;

  typedef struct packed {
    logic write;
    logic [31:0] address;
    logic [63:0] data;
  } request_t;

  typedef struct packed {
    register_e name;
    logic write;
    logic [15:0] array_index;
    logic [63:0] data;
  } access_t;

  typedef struct packed {
    logic ecc_erratum;
    logic fecn_rule;
  } options_t;

  // Bits 6:0 of RcvCtxtCtrl (3.3).
  typedef struct packed {
    logic tail_upd;
    logic intr_avail;
    logic tid_flow_enable;
    logic dont_drop_rhq_full;
    logic dont_drop_egr_full;
    logic one_packet_per_egr_buffer;
    logic enable;
  } control_t;

  // A run of RcvArray entries, in groups of 8.
  typedef struct packed {
    logic [8:0]  count;
    logic [12:0] base;
  } range_t;

  typedef struct packed {
    logic [10:0] index;
    logic [12:0] offset_blocks;
  } ring_place_t;

  // The part of a context that decides a packet's type and its RcvArray entries.
  typedef struct packed {
    control_t control;
    logic [2:0] egr_buf_size;
    range_t eager_range;
    range_t expected_range;
    logic job_key_enable;
    logic [15:0] job_key;
    ring_place_t ring_tail;
    logic [10:0] ring_head;
  } context_t;

  // The rest of it. This is read a stage later, because a packet may end up in the queue of
  // context 0, and so has its own copy of three control bits.
  typedef struct packed {
    logic enable;
    logic dont_drop;
    logic tail_upd;
    logic [47:3] address;
    logic [47:3] tail_address;
    logic [8:0] count;
    logic [2:0] size_code;
    logic [7:0] interrupt_count;
    logic [18:0] head_dwords;
    logic [18:0] tail_dwords;
    logic [3:0] last_rcv_seq;  // 0 before the first entry
  } queue_t;

  // An RcvArray entry as stored (4), and as a packet sees it: an invalid one has no bytes.
  typedef struct packed {
    logic [3:0]  size_code;
    logic [35:0] page;
  } array_entry_t;

  typedef struct packed {
    address_t address;
    buffer_bytes_t bytes;
  } buffer_t;

  function automatic buffer_bytes_t size_code_bytes(logic [3:0] code);
    return code == 4'd0 || code > 4'd10 ? '0 : 22'd2048 << code;
  endfunction

  // ---- Decisions ----

  typedef struct packed {
    address_t address;
    length_t  bytes;
  } piece_t;

  typedef struct packed {
    logic [1:0] count;
    piece_t second;
    piece_t first;
  } pieces_t;

  typedef struct packed {
    logic generation_mismatch;
    logic sequence_mismatch;
    logic suppressible;
    logic withhold_header;
    logic drop_payload;
  } flow_row_t;

  // What becomes of a packet if the header queue lets it through.
  typedef struct packed {
    logic stall;
    logic eager_full;
    logic tid_invalid;
    logic placed;
    logic [10:0] egr_index;
    logic [11:0] egr_offset;
    piece_t piece;
  } eager_outcome_t;

  typedef struct packed {
    logic generation_mismatch;
    logic sequence_mismatch;
    logic tid_error;
    logic suppressed;
    logic header_due;
    pieces_t pieces;
  } expected_outcome_t;

  // The header queue's next entry.
  typedef struct packed {
    logic enabled;
    logic room;
    logic stall;
    logic has_header;
    logic wants_tail;
    address_t rhf_address;
    logic [8:0] hdrq_offset;
    logic [3:0] rcv_seq;
  } slot_t;

  // ---- Outputs ----

  // Section 2.
  typedef struct packed {
    logic icrc_err;
    logic reserved;
    logic ecc_err;
    logic len_err;
    logic tid_err;
    type_error_t rcv_type_err;
    logic dc_err;
    logic dc_unc_err;
    logic khdr_len_err;
    logic [8:0] hdrq_offset;
    logic [11:0] egr_offset;
    logic [3:0] rcv_seq;
    logic dc_info;
    logic [10:0] egr_index;
    logic use_egr_bfr;
    rcv_type_e rcv_type;
    logic [11:0] pkt_len;
  } rhf_t;

  typedef struct packed {
    logic has_header;
    address_t rhf_address;
    rhf_t rhf;
  } entry_t;

  typedef struct packed {
    address_t address;
    logic [18:0] dwords;
  } tail_t;

  typedef struct packed {
    logic fecn_diverted;
    logic header_suppressed;
    logic tid_invalid;
    logic eager_full;
    logic generation_mismatch;
    logic sequence_mismatch;
    logic header_overflow;
  } events_t;

endpackage
