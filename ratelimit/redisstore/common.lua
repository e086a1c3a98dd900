-- Every script starts with this. Numbers are stored as big-endian doubles,
-- which hold them exactly, and times are Unix microseconds.
--
-- A counter is two fields of one hash. An entry is an expiry, an amount and an
-- id. The header is the sum of the entries, the time until which the counter is
-- held, the expiry of the first of the older entries (or NEVER), and the last
-- entry. The rest is the owner and the older entries, oldest first. So most
-- requests are one read and one write of a few short fields.
local HEADER, OWNER, ENTRY = 48, 32, 24 -- sizes
local LAST = HEADER - ENTRY + 1
local REST = ' rest' -- what the name of the second field adds to that of the first
local NEVER = 2 ^ 53
local VERSION = 1
local MAX_ARGUMENTS = 1000 -- of one command: Lua cannot unpack very many

local call, pack, read, sub = redis.call, struct.pack, struct.unpack, string.sub
local hash_key, live_key, owners_key, replies_key = unpack(KEYS)

-- The request is followed by the fields to read: meta, the sender's, then the
-- counters'. Counter i is ARGV[NAME + i], and its header is values[VALUE + i].
local ARGV = ARGV
local request, NAME, VALUE, count = ARGV[1], 3, 2, #ARGV - 3
local values = call('HMGET', hash_key, unpack(ARGV, 2, math.min(#ARGV, MAX_ARGUMENTS)))
for i = #values - VALUE + 1, count do
  values[VALUE + i] = call('HGET', hash_key, ARGV[NAME + i])
end

local meta, latest = values[1], 0
if meta then
  if read('B', meta) ~= VERSION then
    return redis.error_reply('ERR the counters under this prefix have a layout other than version ' .. VERSION .. ': upgrade Bailiff')
  end
  latest = read('>d', meta, 2)
end

local function corrupt(name)
  error(redis.error_reply('ERR the counter ' .. name .. ' is corrupt: reset it'))
end

-- rest_of returns the owner and the older entries of a counter that has a header.
local function rest_of(name)
  local rest = call('HGET', hash_key, name .. REST) or ''
  if #rest < OWNER or (#rest - OWNER) % ENTRY ~= 0 then corrupt(name) end
  return sub(rest, 1, OWNER), sub(rest, OWNER + 1)
end
