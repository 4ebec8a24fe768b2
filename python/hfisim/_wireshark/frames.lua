---- Frames

for _, layer in ipairs(layers) do
  local fields = {}
  for name, bytes in pairs(layer.widest) do
    local make = bytes == 8 and ProtoField.uint64 or ProtoField.uint32
    layer.fields[name] = make(layer.name .. "." .. name, name, base.DEC, layer.names[name])
    fields[#fields + 1] = layer.fields[name]
  end
  layer.proto.fields = fields
end

local ETHERNET_HEADER_BYTES, UDP_HEADER_BYTES = 42, 8

--- Where the protocol's packet starts, its length, and a name for its sender and receiver.
local function find_contents(tvb, protocol, nic)
  local function hex(at, length)
    return tvb:len() >= at + length and tvb:bytes(at, length):tohex() or ""
  end
  if nic == "usnic" then
    if tvb:len() < ETHERNET_HEADER_BYTES then return 0, 0, "" end
    local claimed = math.max(tvb(38, 2):uint() - UDP_HEADER_BYTES, 0)
    return ETHERNET_HEADER_BYTES, math.min(claimed, tvb:len() - ETHERNET_HEADER_BYTES), hex(26, 12)
  end
  local length, route = math.max(tvb:len() - ICRC_BYTES, 0), hex(2, 2) .. hex(6, 2) .. hex(14, 2)
  if protocol == "psm" then return 0, length, route end
  if length < HFI_HEADER_BYTES then return 0, 0, "" end
  -- An eager datagram has its exact length and its sender's context in the header.
  length = math.min(tvb(28, 2):le_uint(), length - HFI_HEADER_BYTES)
  return HFI_HEADER_BYTES, length, route .. hex(30, 2)
end

--- The protocol, the NIC, and more words if a fault injected the packet. Nil for others' captures.
local function read_interface()
  local field = interface_name()
  return tostring(field and field.value):match("^hfisim (%w+) (%w+)(.*)")
end

-- Claiming the usNIC's ports keeps Wireshark from guessing: some of RUDP's packets look like STUN.
local datagram = Proto("hfisim.datagram", "Datagram (hfisim)")
function datagram.dissector(tvb) return read_interface() and tvb:len() or 0 end
DissectorTable.get("udp.port"):add("50000-50127", datagram)

function hfisim.dissector(tvb, pinfo, root)
  local protocol, nic, rest = read_interface()
  if not protocols[protocol] then return end
  local start, length, route = find_contents(tvb, protocol, nic)
  local packet = open(protocols[protocol].outermost, tvb, start, length, root)
  -- Not pinfo.visited: the first pass of tshark -2 gives no interface name, and so teaches nothing.
  local frame = { protocol = protocol, route = route, number = pinfo.number,
    is_new = pinfo.number > last_seen, is_injected = rest ~= "" }
  last_seen = math.max(last_seen, pinfo.number)
  local summary = packet.layer.dissect(packet, frame)
  packet.tree:append_text(": " .. summary)
  pinfo.cols.protocol:set(protocols[protocol].title)
  pinfo.cols.info:clear_fence()
  pinfo.cols.info:set(summary)
end

register_postdissector(hfisim)
