// The body of a wrapper round hfi_receive, whose outputs arrive as core_<name>. It commits the
// fault that ./fault names, so that one build serves every test. test_rtl_faults.py writes the rest.
string fault = "";
int packets_q, cycles_q;
logic [3:0] turns;
logic late, ring;

initial begin
  int file;
  file = $fopen("fault", "r");
  if (file != 0) begin
    void'($fscanf(file, "%s", fault));
    $fclose(file);
  end
  if (fault == "initial_fatal") $fatal(1, "bad parameter");
  if (fault == "prints") begin
    $display("from display");
    $fdisplay(32'h8000_0001, "from fdisplay");
  end
end

assign late = rst_ni && packets_q >= `LATE;
assign ring = late && fault == "combinational_loop" ? !ring : 1'b0;

always_ff @(posedge clk_i) begin
  cycles_q <= rst_ni ? cycles_q + 1 : 0;
  packets_q <= rst_ni ? packets_q + int'(core_retire_valid_o && core_retire_packet_o) : 0;
  if (late && fault == "stop") $stop;
  if (late && fault == "finish") $finish;
  if (late && fault == "fatal") $fatal(1, "gave up after %0d packets", packets_q);
  if (late && fault == "endless_loop") begin
    turns = cycles_q[3:0];
    while (5'(turns) < 5'd16 + 5'(ring)) turns = turns + 4'd1;
  end
end

NotLate :
assert property (@(posedge clk_i) disable iff (!rst_ni) !(late && fault == "assertion"));

logic stalled_q;
always_ff @(posedge clk_i) stalled_q <= core_stall_queue_o || core_stall_eager_o;

always_comb begin
  `PASS_OUTPUTS
  idle_o = core_idle_o && !ring;
  case (fault)
    "wrong_header": if (late) entry_header_o[8*30] = !core_entry_header_o[8*30];
    "wrong_rhf": entry_rhf_o[59] = 1'b0;
    "wrong_tail": tail_dwords_o = core_tail_dwords_o | 19'h40000;
    "wrong_read": rsp_data_o[63] = 1'b1;
    "missing_stall": {stall_queue_o, stall_eager_o} = '0;
    "swapped_stalls": {stall_queue_o, stall_eager_o} = {core_stall_eager_o, core_stall_queue_o};
    "false_stall": stall_queue_o = core_stall_queue_o || (late && core_dma_valid_o);
    "both_stalls": {stall_queue_o, stall_eager_o} = {2{core_stall_queue_o || core_stall_eager_o}};
    "brief_stall": if (stalled_q) {stall_queue_o, stall_eager_o} = '0;
    "stray_piece": dma_valid_o = core_dma_valid_o || cycles_q < 20;
    "stray_retirement": if (cycles_q == 1) {retire_valid_o, retire_packet_o} = '1;
    "lost_tail": tail_valid_o = 1'b0;
    "valid_falls": rsp_valid_o = core_rsp_valid_o && (rsp_ready_i || cycles_q[0]);
    "valid_waits_for_ready": rsp_valid_o = core_rsp_valid_o && rsp_ready_i;
    "data_changes": if (!dma_ready_i) dma_bytes_o = 14'(cycles_q);
    "never_retires": {retire_valid_o, idle_o} = {core_retire_valid_o && !core_retire_packet_o, 1'b0};
    "never_ready": hdr_ready_o = 1'b0;
    "never_idle": idle_o = 1'b0;
    "always_idle": idle_o = 1'b1;
    "idle_follows_input": idle_o = core_idle_o && !hdr_valid_i;
    default: ;
  endcase
end

// The core is not offered what the wrapper does not take.
assign core_hdr_valid_i = hdr_valid_i && fault != "never_ready";
