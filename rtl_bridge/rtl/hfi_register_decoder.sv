// The address map of "Registers". All 32 bits are decoded, so nothing aliases.
module hfi_register_decoder
  import hfi_receive_pkg::*;
(
    input  request_t       request_i,
    output logic     [7:0] context_o,  // 0 for a register that belongs to no context
    output logic     [4:0] flow_o,
    output access_t        access_o
);

  localparam logic [31:0] OptionsAddress = 32'h100_0000;
  localparam logic [31:0] KernelBase = 32'h110_0000;
  localparam logic [31:0] ArrayBase = 32'h120_0000;
  localparam logic [31:0] UserBase = 32'h130_0000;

  logic [31:0] address;
  register_e name;
  assign address = request_i.address;

  always_comb begin
    name = Unmapped;
    context_o = '0;
    if (address == OptionsAddress) name = RcvOptions;
    else if (address[31:19] == ArrayBase[31:19] && address[2:0] == 3'd0) name = RcvArray;
    else if (address[31:16] == KernelBase[31:16] && address[15:8] < 8'(Contexts)) begin
      context_o = address[15:8];
      case (address[7:0])
        8'h00:   name = RcvCtxtCtrl;
        8'h10:   name = RcvEgrCtrl;
        8'h18:   name = RcvTidCtrl;
        8'h20:   name = RcvKeyCtrl;
        8'h28:   name = RcvHdrAddr;
        8'h30:   name = RcvHdrCnt;
        8'h38:   name = RcvHdrEntSize;
        8'h48:   name = RcvHdrTailAddr;
        default: name = Unmapped;
      endcase
    end else if (address[31:20] == UserBase[31:20] && address[19:12] < 8'(Contexts)) begin
      context_o = address[19:12];
      casez (address[11:0])
        12'h000: name = RcvHdrTail;
        12'h008: name = RcvHdrHead;
        12'h010: name = RcvEgrIndexTail;
        12'h018: name = RcvEgrIndexHead;
        12'h020: name = RcvEgrOffsetTail;
        12'b1000_????_?000: name = RcvTidFlowTable;
        default: name = Unmapped;
      endcase
    end
  end

  assign flow_o = address[7:3];
  assign access_o = '{
          name: name,
          write: request_i.write,
          array_index: address[18:3],
          data: request_i.data
      };

endmodule
