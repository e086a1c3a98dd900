-- Every script starts with this. All numbers are stored as big-endian doubles,
-- which hold them exactly, and times are Unix microseconds.
--
-- A counter is a header (the sum of its entries, the time until which it is
-- held, its owner) and then its entries (expiry, amount, id), oldest first.
local HEADER, ENTRY, OWNER = 48, 24, 32
local VERSION = '1'

local call, pack, read, sub = redis.call, struct.pack, struct.unpack, string.sub
local meta_key, live_key, owners_key, reply_key = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local FIXED_KEYS = 4 -- the rest are counters

-- Read every key at once. MGET passes over the two that are not strings.
local values = call('MGET', unpack(KEYS, 1, math.min(#KEYS, 1000)))
for i = #values + 1, #KEYS do
  values[i] = call('GET', KEYS[i])
end

local meta = values[1]
if meta and (#meta ~= 9 or sub(meta, 1, 1) ~= VERSION) then
  return redis.error_reply('ERR the counters under this prefix have a layout other than version ' .. VERSION .. ': upgrade Bailiff')
end
local latest = meta and read('>d', meta, 2) or 0

-- A client that lost a reply has sent the same request again.
if values[4] then
  return values[4]
end

-- forget takes a counter, named by its owner and its key, off the books.
local function forget(member)
  local owner = sub(member, 1, OWNER)
  if call('ZREM', live_key, member) == 1 and call('HINCRBY', owners_key, owner, -1) <= 0 then
    call('HDEL', owners_key, owner)
  end
end
