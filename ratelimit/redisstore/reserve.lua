-- The request is the six numbers below, the owner, then the amount, minimum,
-- maximum and window of each charge. A window is a sliding one's length, a
-- calendar period's length negated, or 0 for a month. The reply is a verdict,
-- then the used amount, wait and receipt of each charge. Both go on with the sets
-- of values, if there are any.
--
-- It is one long run because Lua builds each function anew for every request.
local ADMITTED, REFUSED, OWNER_FULL, STORE_FULL, SETS_FULL = 'A', 'R', 'O', 'S', 'V'
local SLOTS = 60

local clock, dry_run, serial, new_id, max_counters, max_per_owner, owner, position = read('>ddddddc32', request)

-- A client that lost a reply sends the same request again. The sender's field
-- holds the serial and the id of its latest request that was charged, the time
-- until which the field is kept, and the reply.
local sender, remembered, kept_until = ARGV[3], values[2], 0
if remembered then
  local latest_serial, latest_id, start
  latest_serial, latest_id, kept_until, start = read('>ddd', remembered)
  if serial == latest_serial and new_id == latest_id then
    return sub(remembered, start)
  elseif serial <= latest_serial then
    return redis.error_reply('ERR the request has been overtaken by a later one')
  end
end

clock = clock_at(clock)
local now = clock < latest and latest or clock

-- Answer every charge and work out what to write, before anything is written.
local verdict, created = ADMITTED, 0
local reply = {false, '', '', ''} -- these two have room for a usual request
local writes, written = {sender, '', '', '', '', '', '', ''}, 2 -- names and values
local holds -- of the counters that are to be held longer
for i = 1, count do
  local amount, low, high, window
  amount, low, high, window, position = read('>dddd', request, position)

  local name, header = ARGV[NAME + i], values[VALUE + i]
  local used, held, first_expires, last_expires, last_amount, last_id = 0, 0, NEVER, 0, 0, 0
  if header then
    if #header ~= HEADER then corrupt(name) end
    used, held, first_expires, last_expires, last_amount, last_id = read('>dddddd', header)
  end

  local creator, older, older_changed -- the rest, once it has been read
  if held <= now then
    used, held, first_expires, last_amount = 0, 0, NEVER, 0
    creator, older, older_changed = owner, '', true
  elseif first_expires <= now then
    creator, older = rest_of(name)
    local entry = 1
    while entry < #older and read('>d', older, entry) <= now do
      used, entry = used - read('>d', older, entry + 8), entry + ENTRY
    end
    older, older_changed = sub(older, entry), true
    first_expires = older == '' and NEVER or read('>d', older)
  end
  if last_expires <= now then
    used, last_expires, last_amount = used - last_amount, 0, 0
  end

  local wait, receipt = 0, 0
  if used < low or amount > high - used then
    verdict = REFUSED
    if not older then creator, older = rest_of(name) end
    local entries, left = older .. pack('>dd', last_expires, last_amount), used
    for entry = 1, #entries, ENTRY do
      local expires, part = read('>dd', entries, entry)
      left = left - part
      if left < low then break end
      if amount <= high - left then
        wait = expires - clock
        break
      end
    end
  elseif amount > 0 then
    local expires, slot = expiry(window, now), window > 0 and (window - window % SLOTS) / SLOTS or 0

    -- Join the last entry if it falls in the same slot, or else start another.
    if last_expires < (slot > 0 and expires - expires % slot or expires) then
      if last_amount > 0 then
        if not older then creator, older = rest_of(name) end
        older, older_changed = older .. pack('>ddd', last_expires, last_amount, last_id), true
        if first_expires == NEVER then first_expires = last_expires end
      end
      last_amount, last_id = 0, new_id
    elseif last_expires > expires then
      expires = last_expires
    end

    -- Hold a busy counter a slot longer than need be, so that most charges leave the sorted set alone.
    if held < expires then
      if held == 0 then
        held, created = expires, created + 1
      else
        held = expires + slot
      end
      holds = holds or {}
      holds[#holds + 1] = {held, creator or rest_of(name), name}
    end

    receipt = last_id
    writes[written + 1], writes[written + 2] = name, pack('>dddddd', used + amount, held, first_expires, expires, last_amount + amount, last_id)
    written = written + 2
    if older_changed then
      writes[written + 1], writes[written + 2] = name .. REST, creator .. older
      written = written + 2
    end
  end
  reply[i + 1] = pack('>ddd', used, wait, receipt)
end

local adds = false
if sets then
  local lookups_hold
  lookups_hold, adds = sets.look_up(position, now)
  if not lookups_hold then verdict = REFUSED end
end

local charged = verdict == ADMITTED and (written > 2 or adds)
local renewed = kept_until < now + REMEMBER

-- Find room for new counters, and forget what has expired, in a bounded time.
if charged and (created > 0 or renewed) then
  local batch = 128 + created
  for _, gone in ipairs(call('ZRANGEBYSCORE', replies_key, '-inf', now, 'LIMIT', 0, batch)) do
    call('ZREM', replies_key, gone)
    call('HDEL', hash_key, gone)
  end
  for _ = 1, 32 do
    local expired = call('ZRANGEBYSCORE', live_key, '-inf', now, 'LIMIT', 0, batch)
    for _, member in ipairs(expired) do
      local creator, name = sub(member, 1, OWNER), sub(member, OWNER + 1)
      call('ZREM', live_key, member)
      if call('HINCRBY', owners_key, creator, -1) <= 0 then call('HDEL', owners_key, creator) end
      local header = call('HGET', hash_key, name) -- another owner may have begun it anew
      if header and (#header ~= HEADER or read('>d', header, 9) <= now) then
        if latest < now then -- even if nothing is charged: the clock may step back to when the counter was live
          latest = now
          call('HSET', hash_key, 'meta', pack('>Bd', VERSION, now))
        end
        call('HDEL', hash_key, name, name .. REST)
      end
    end
    if created == 0 then
      break
    elseif (call('HGET', owners_key, owner) or 0) + created > max_per_owner then
      verdict = OWNER_FULL
    elseif call('ZCARD', live_key) + created > max_counters then
      verdict = STORE_FULL
    else
      verdict = ADMITTED
    end
    if verdict == ADMITTED or #expired < batch then break end
  end
end

local longest = 0 -- that anything written is held
if adds and verdict == ADMITTED then
  local fits, deleted = sets.make_room(owner, now)
  if deleted > 0 and latest < now then call('HSET', hash_key, 'meta', pack('>Bd', VERSION, now)) end
  if not fits then
    verdict = SETS_FULL
  elseif dry_run == 0 then
    longest = sets.keep(owner, now)
  end
end

reply[1] = verdict
reply = table.concat(reply) .. (sets and sets.reply() or '')
if verdict ~= ADMITTED or dry_run == 1 or not charged then
  return reply
end

if renewed then kept_until = now + 2 * REMEMBER end
writes[2] = pack('>ddd', serial, new_id, kept_until) .. reply
if now - latest >= 1000 then
  writes[written + 1], writes[written + 2] = 'meta', pack('>Bd', VERSION, now)
  written = written + 2
end
for first = 1, written, MAX_ARGUMENTS do
  call('HSET', hash_key, unpack(writes, first, math.min(first + MAX_ARGUMENTS - 1, written)))
end

if holds or renewed or adds then
  call('ZADD', replies_key, kept_until, sender)
  for _, hold in ipairs(holds or {}) do
    local held, creator, name = unpack(hold)
    if call('ZADD', live_key, held, creator .. name) == 1 then call('HINCRBY', owners_key, creator, 1) end
    longest = math.max(longest, held)
  end
  keep_keys(math.max(longest, kept_until), clock)
end
return reply
