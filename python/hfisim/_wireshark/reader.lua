-- hfisim's protocols for Wireshark 4.0 and later: wireshark -X lua_script:hfisim.lua packets.pcapng
-- Or copy it to Wireshark's folder of personal Lua plugins. Fields are under hfisim.psm, .rudp,
-- .ch3, .rxd, .rxr and, for RxR's reliable layer, .srd.
-- The capture's interface names the protocol. This runs after Wireshark's own dissectors, whose
-- fields stay as they are. It uses no bit operators or library, since Lua 5.2 and 5.4 share none.
-- hfisim's tests compare every field, and the Info column, with its C++ decoders.

local hfisim = Proto("hfisim", "hfisim")
local interface_name = Field.new("frame.interface_name")
local repeats = ProtoField.framenum("hfisim.repeats", "Repeats frame")
local payload = ProtoField.bytes("hfisim.payload", "Payload")
hfisim.fields = { repeats, payload }

local marks, all_marks = {}, {}
for _, mark in ipairs({
  { "nak", "The receiver refuses, or asks again", "SEQUENCE", "WARN" },
  { "probe", "The sender asks what has arrived", "SEQUENCE", "NOTE" },
  { "resend", "Sent before", "SEQUENCE", "NOTE" },
  { "congestion", "Congestion notice", "SEQUENCE", "NOTE" },
  { "unknown", "Unknown opcode", "PROTOCOL", "WARN" },
  { "short", "The packet ends inside its headers", "MALFORMED", "ERROR" },
}) do
  local name, text, group, severity = mark[1], mark[2], expert.group[mark[3]], mark[4]
  marks[name] = ProtoExpert.new("hfisim." .. name, text, group, expert.severity[severity])
  all_marks[#all_marks + 1] = marks[name]
end
hfisim.experts = all_marks

---- Layouts: "offset:name(bytes)" is an integer, "offset:name(bytes,lsb,width)" some of its bits.

local layers = {}
--- By name, each protocol's `title` and its `outermost` layer. Its own file adds it.
local protocols = {}

--- `names` gives, for some fields, what their values are called. No two layers may share a name
--- or a title, or Wireshark dissects nothing.
local function new_layer(name, title, names)
  local layer = { name = "hfisim." .. name, names = names, widest = {}, fields = {} }
  layer.proto = Proto(layer.name, title)
  layers[#layers + 1] = layer
  return layer
end

local function layout(layer, text, is_big_endian)
  local places = {}
  for offset, name, bytes, lsb, width in text:gmatch("(%d+):([%w_]+)%((%d+),?(%d*),?(%d*)%)") do
    places[#places + 1] = { offset = tonumber(offset), name = name, bytes = tonumber(bytes),
      lsb = tonumber(lsb), width = tonumber(width), is_big_endian = is_big_endian }
    layer.widest[name] = math.max(layer.widest[name] or 0, tonumber(bytes))
  end
  return places
end

--- Entry n of a list of remote ranges, which has at most four.
local function range_layouts(layer, prefix)
  local layouts = {}
  for n = 0, 3 do
    local entry = ("0:*addr#(8) 8:*len#(8) 16:*key#(8)"):gsub("%*", prefix):gsub("#", tostring(n))
    layouts[n + 1] = layout(layer, entry)
  end
  return layouts
end

local function numbered(first, words, names)
  names = names or {}
  for word in words:gmatch("%S+") do names[first], first = word, first + 1 end
  return names
end

local function bits(word, lsb, width) return math.floor(math.floor(word / 2 ^ lsb) % 2 ^ width) end

--- One layer of one packet: `length` bytes from `start`, which the buffer is known to have.
local Reader = {}
Reader.__index = Reader

local function open(layer, tvb, start, length, root)
  local tree = length > 0 and root:add(layer.proto, tvb(start, length)) or root:add(layer.proto)
  return setmetatable({ layer = layer, tvb = tvb, start = start, length = length, root = root,
    tree = tree, value = {}, text = {} }, Reader)
end

function Reader:mark(name) self.tree:add_proto_expert_info(marks[name]) end

--- `value` is a number or a UInt64. A number holds only 53 bits, so the text is kept too.
function Reader:add(name, range, value)
  local exact = type(value) == "number" and UInt64.new(value) or value
  self.value[name], self.text[name] = math.floor(exact:tonumber()), tostring(exact)
  local is_wide = self.layer.widest[name] == 8
  return self.tree:add(self.layer.fields[name], range, is_wide and exact or self.value[name])
end

--- Shows those of the places that the packet has, counting their offsets from `base`.
function Reader:read(places, base)
  for _, place in ipairs(places) do
    local at = (base or 0) + place.offset
    if at + place.bytes <= self.length then
      local range = self.tvb(self.start + at, place.bytes)
      local word = place.bytes == 8 and range:le_uint64()
        or place.is_big_endian and range:uint() or range:le_uint()
      self:add(place.name, range, place.lsb and bits(word, place.lsb, place.width) or word)
    end
  end
end

--- Gives where the list ends.
function Reader:read_ranges(layouts, count, at)
  for n = 1, math.min(count or 0, #layouts) do
    self:read(layouts[n], at)
    at = at + 24
  end
  return at
end

--- The summary of a packet that lacks some of its headers, or else nil.
function Reader:runt(header_bytes)
  if self.length >= header_bytes then return nil end
  self:mark("short")
  return "a " .. self.length .. "-byte runt"
end

function Reader:payload(at)
  if at < self.length then self.tree:add(payload, self.tvb(self.start + at, self.length - at)) end
end

--- The text with each "$name" replaced by that field.
function Reader:say(text) return (text:gsub("%$([%w_]+)", self.text)) end

---- What earlier frames tell. Wireshark first reads a capture in order, and later in any order.

local last_seen, first_frames, streams, notes
function hfisim.init() last_seen, first_frames, streams, notes = 0, {}, {}, {} end

--- `identity` is equal for a packet and its resends.
function Reader:find_original(frame, identity)
  local key = frame.route .. " " .. self:say(identity)
  if frame.is_injected then return end
  if frame.is_new then first_frames[key] = first_frames[key] or frame.number end
  if (first_frames[key] or frame.number) >= frame.number then return end
  self.tree:add(repeats, first_frames[key]):set_generated()
  self:mark("resend")
end
