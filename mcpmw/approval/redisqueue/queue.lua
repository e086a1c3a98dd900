-- The approval queue, layout 1. ARGV is an operation, the time in Unix
-- milliseconds, and the operation's arguments. The reply is an outcome and then
-- any requests, each as its id, its expiry and FIELDS.
local expiries, data = KEYS[1], KEYS[2]
local now = tonumber(ARGV[2])

local FIELDS = { 'created', 'digest', 'server', 'grant', 'session', 'tool', 'arguments', 'rule', 'reason', 'status', 'by', 'note' }
local BOOKKEEPING = { 'owner', 'size', 'nonce' }

local function field(id, name) return 'request:' .. id .. ':' .. name end
local function get(id, name) return redis.call('HGET', data, field(id, name)) end
local function set(id, name, value) redis.call('HSET', data, field(id, name), value) end
local function tally(name) return tonumber(redis.call('HGET', data, name) or 0) end

local function count(owner, requests, bytes)
  for name, change in pairs({ ['requests:' .. owner] = requests, ['bytes:' .. owner] = bytes, bytes = bytes }) do
    if redis.call('HINCRBY', data, name, change) == 0 then redis.call('HDEL', data, name) end
  end
end

local function live(id)
  local expires = redis.call('ZSCORE', expiries, id)
  return expires and tonumber(expires) > now
end

local function found(ids)
  local reply = { 'ok' }
  for _, id in ipairs(ids) do
    table.insert(reply, id)
    table.insert(reply, redis.call('ZSCORE', expiries, id))
    for _, name in ipairs(FIELDS) do table.insert(reply, get(id, name) or '') end
  end
  return reply
end

-- The keys last as long as their longest-lived request.
local function expire(id, at)
  redis.call('ZADD', expiries, at, id)
  local ttl = math.max(tonumber(at) - now, 1)
  for _, key in ipairs(KEYS) do
    if redis.call('PTTL', key) < ttl then redis.call('PEXPIRE', key, ttl) end
  end
end

local function drop(id)
  if redis.call('ZREM', expiries, id) == 0 then return end
  count(get(id, 'owner'), -1, 0 - tonumber(get(id, 'size')))
  redis.call('HDEL', data, 'digest:' .. get(id, 'digest'))
  for _, names in ipairs({ FIELDS, BOOKKEEPING }) do
    for _, name in ipairs(names) do redis.call('HDEL', data, field(id, name)) end
  end
end

-- The tallies include decided requests, which a grant's bounds do not.
local function grantAdmits(owner, size, maxRequests, maxBytes)
  local requests, bytes = tally('requests:' .. owner), tally('bytes:' .. owner)
  local function fits() return requests < maxRequests and bytes + size <= maxBytes end
  if fits() then return true end
  for _, id in ipairs(redis.call('ZRANGE', expiries, 0, -1)) do
    if get(id, 'status') ~= 'pending' and get(id, 'owner') == owner then
      requests, bytes = requests - 1, bytes - get(id, 'size')
    end
  end
  return fits()
end

local operations = {}

-- Sent twice, it finds its own request by the digest.
function operations.add(id, expires, owner, size, grantRequests, grantBytes, totalRequests, totalBytes, created, digest, ...)
  for _, expired in ipairs(redis.call('ZRANGEBYSCORE', expiries, '-inf', ARGV[2])) do drop(expired) end
  local same = redis.call('HGET', data, 'digest:' .. digest)
  if same then return found({ same }) end

  if redis.call('ZCARD', expiries) >= tonumber(totalRequests) or tally('bytes') + size > tonumber(totalBytes)
    or not grantAdmits(owner, size, tonumber(grantRequests), tonumber(grantBytes)) then
    return { 'full' }
  end
  for i, value in ipairs({ created, digest, ... }) do set(id, FIELDS[i], value) end
  set(id, 'owner', owner)
  set(id, 'size', size)
  redis.call('HSET', data, 'digest:' .. digest, id)
  count(owner, 1, size)
  expire(id, expires)
  return found({ id })
end

function operations.get(id)
  return live(id) and found({ id }) or { 'missing' }
end

function operations.list()
  return found(redis.call('ZRANGEBYSCORE', expiries, '(' .. ARGV[2], '+inf'))
end

-- Sent twice, it knows its own verdict by the nonce.
function operations.decide(id, nonce, expires, status, by, note)
  if not live(id) then return { 'missing' } end
  if get(id, 'status') == 'pending' then
    for name, value in pairs({ nonce = nonce, status = status, by = by, note = note }) do set(id, name, value) end
    expire(id, expires)
  end
  return get(id, 'nonce') == nonce and found({ id }) or { 'decided' }
end

function operations.remove(id)
  drop(id)
  return { 'ok' }
end

-- Neither key means anything without the other, which Redis may have evicted.
if redis.call('EXISTS', expiries, data) == 1 then redis.call('DEL', expiries, data) end

return operations[ARGV[1]](unpack(ARGV, 3))
