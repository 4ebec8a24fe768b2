// "Registers": what a read gives, and what a write makes of a context. The RcvArray, the tidflow
// table and RcvOptions take their own writes.
module hfi_register_view
  import hfi_receive_pkg::*;
(
    input register_e        register_i,
    input logic      [47:0] write_data_i,

    input options_t            options_i,
    input context_t            context_i,
    input queue_t              queue_i,
    input array_entry_t        array_entry_i,
    input logic         [63:0] tidflow_i,

    output logic     [63:0] read_data_o,
    output context_t        written_context_o,
    output queue_t          written_queue_o
);

  function automatic logic [63:0] range_value(range_t entries);
    return {23'd0, entries.count, 19'd0, entries.base};
  endfunction

  always_comb begin
    case (register_i)
      RcvOptions: read_data_o = 64'(options_i);
      RcvCtxtCtrl: read_data_o = 64'({context_i.egr_buf_size, 1'b0, context_i.control});
      RcvEgrCtrl: read_data_o = range_value(context_i.eager_range);
      RcvTidCtrl: read_data_o = range_value(context_i.expected_range);
      RcvKeyCtrl: read_data_o = 64'({context_i.job_key_enable, 17'd0, context_i.job_key});
      RcvHdrAddr: read_data_o = 64'({queue_i.address, 3'd0});
      RcvHdrCnt: read_data_o = 64'(queue_i.count);
      RcvHdrEntSize: read_data_o = 64'(queue_i.size_code);
      RcvHdrTailAddr: read_data_o = 64'({queue_i.tail_address, 3'd0});
      RcvArray: read_data_o = 64'(array_entry_i);
      RcvHdrTail: read_data_o = 64'(queue_i.tail_dwords);
      RcvHdrHead: read_data_o = 64'({queue_i.interrupt_count, 13'd0, queue_i.head_dwords});
      RcvEgrIndexTail: read_data_o = 64'(context_i.ring_tail.index);
      RcvEgrIndexHead: read_data_o = 64'(context_i.ring_head);
      RcvEgrOffsetTail: read_data_o = 64'(context_i.ring_tail.offset_blocks);
      RcvTidFlowTable: read_data_o = tidflow_i;
      default: read_data_o = '0;
    endcase
  end

  control_t control;
  range_t   range;
  logic enabling, restart_queue, restart_ring;

  assign control = write_data_i[6:0];
  assign range = '{count: write_data_i[40:32], base: write_data_i[12:0]};
  assign enabling = register_i == RcvCtxtCtrl && control.enable && !context_i.control.enable;
  assign restart_queue = enabling || register_i == RcvHdrCnt || register_i == RcvHdrEntSize;
  assign restart_ring = enabling || register_i == RcvEgrCtrl;

  always_comb begin
    written_context_o = context_i;
    written_queue_o   = queue_i;
    case (register_i)
      RcvCtxtCtrl: begin
        written_context_o.control = control;
        written_context_o.egr_buf_size = write_data_i[10:8];
        written_queue_o.enable = control.enable;
        written_queue_o.dont_drop = control.dont_drop_rhq_full;
        written_queue_o.tail_upd = control.tail_upd;
      end
      RcvEgrCtrl: written_context_o.eager_range = range;
      RcvTidCtrl: written_context_o.expected_range = range;
      RcvKeyCtrl: begin
        written_context_o.job_key = write_data_i[15:0];
        written_context_o.job_key_enable = write_data_i[33];
      end
      RcvHdrAddr: written_queue_o.address = write_data_i[47:3];
      RcvHdrCnt: written_queue_o.count = write_data_i[8:0];
      RcvHdrEntSize: written_queue_o.size_code = write_data_i[2:0];
      RcvHdrTailAddr: written_queue_o.tail_address = write_data_i[47:3];
      RcvHdrHead: begin
        written_queue_o.head_dwords = write_data_i[18:0];
        written_queue_o.interrupt_count = write_data_i[39:32];
      end
      RcvEgrIndexHead: written_context_o.ring_head = write_data_i[10:0];
      default: ;
    endcase

    if (restart_queue) begin
      written_queue_o.tail_dwords = '0;
      written_queue_o.head_dwords = '0;
      written_queue_o.interrupt_count = '0;
      written_queue_o.last_rcv_seq = '0;
    end
    if (restart_ring) begin
      written_context_o.ring_tail = '0;
      written_context_o.ring_head = '0;
    end
  end

endmodule
