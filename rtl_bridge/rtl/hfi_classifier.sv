// "Type": a packet's RcvType, from its header and the context that it names.
module hfi_classifier
  import hfi_receive_pkg::*;
(
    input  claim_t        claim_i,
    input  logic          context_enabled_i,
    input  logic          job_key_enable_i,
    input  logic   [15:0] job_key_i,
    input  logic          fecn_rule_i,
    output kind_t         kind_o
);

  logic admitted;
  assign admitted = context_enabled_i && !(job_key_enable_i && claim_i.job_key != job_key_i);

  always_comb begin
    kind_o = '{rcv_type: TypeError, type_error: NoTypeErr, diverted: 1'b0};
    if (!claim_i.kdeth) kind_o.rcv_type = TypeIb;
    else if (claim_i.header_error != NoTypeErr) kind_o.type_error = claim_i.header_error;
    else if (!admitted) kind_o.type_error = ContextErr;
    else if (!claim_i.names_tid) kind_o.rcv_type = TypeEager;
    else if (fecn_rule_i && claim_i.hides_fecn) begin
      kind_o.rcv_type = TypeEager;
      kind_o.diverted = 1'b1;
    end else kind_o.rcv_type = TypeExpected;
  end

endmodule
