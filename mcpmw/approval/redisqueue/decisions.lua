-- The recent decisions, layout 1. ARGV is as in queue.lua. The reply is the
-- decisions, each as FIELDS; for a request that is not live, there is none.
local ages, data, expiries = KEYS[1], KEYS[2], KEYS[3]
local now = tonumber(ARGV[2])

local FIELDS = { 'decision', 'outcome', 'ended', 'withdrawn_by' }

local function field(id, name) return id .. ':' .. name end

local function lasts(key, id)
  local last = redis.call('ZSCORE', key, id)
  return last and tonumber(last) > now
end

local function found(ids)
  local reply = {}
  for _, id in ipairs(ids) do
    for _, name in ipairs(FIELDS) do table.insert(reply, redis.call('HGET', data, field(id, name)) or '') end
  end
  return reply
end

local function drop(id)
  redis.call('ZREM', ages, id)
  for _, name in ipairs(FIELDS) do redis.call('HDEL', data, field(id, name)) end
end

local function add(id, decision, last, keep)
  for _, old in ipairs(redis.call('ZRANGEBYSCORE', ages, '-inf', ARGV[2])) do drop(old) end
  redis.call('ZADD', ages, last, id)
  redis.call('HSET', data, field(id, 'decision'), decision)
  for _, surplus in ipairs(redis.call('ZREVRANGE', ages, keep, -1)) do
    if not lasts(expiries, surplus) then drop(surplus) end
  end
  local ttl = math.max(tonumber(last) - now, 1)
  for _, key in ipairs({ ages, data }) do
    if redis.call('PTTL', key) < ttl then redis.call('PEXPIRE', key, ttl) end
  end
end

local operations = {}

-- Sent twice, it finds the outcome that it has set.
function operations.record(id, was, last, keep, decision, outcome, ended, by)
  if not lasts(ages, id) then
    if not lasts(expiries, id) then return {} end
    add(id, decision, last, keep)
  elseif redis.call('HGET', data, field(id, 'outcome')) ~= was then
    return found({ id })
  end
  redis.call('HSET', data, field(id, 'outcome'), outcome, field(id, 'ended'), ended, field(id, 'withdrawn_by'), by)
  return found({ id })
end

function operations.list()
  return found(redis.call('ZRANGEBYSCORE', ages, '(' .. ARGV[2], '+inf'))
end

-- Neither key means anything without the other, which Redis may have evicted.
if redis.call('EXISTS', ages, data) == 1 then redis.call('DEL', ages, data) end

return operations[ARGV[1]](unpack(ARGV, 3))
