-- The request is the six numbers below, the owner, then the amount, minimum,
-- maximum and window of each charge. A window is a sliding one's length, a
-- calendar period's length negated, or 0 for a month. The reply is a verdict,
-- then the used amount, wait and receipt of each charge.
--
-- It is one long run because Lua builds each function anew for every request.
local ADMITTED, REFUSED, OWNER_FULL, STORE_FULL = 'A', 'R', 'O', 'S'
local DAY, SLOTS = 86400e6, 60
local REMEMBER = 30e6 -- twice the longest that a client goes on retrying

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

if clock < 0 then
  local time = call('TIME')
  clock = time[1] * 1e6 + time[2]
end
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
    local expires, slot = now + window, 0
    if window > 0 then
      slot = (window - window % SLOTS) / SLOTS
    elseif window < 0 then
      expires = now - window - (now + 3 * DAY) % -window -- 1970 began on a Thursday
    else
      -- Count from 1 March 1968 in cycles of four years, as if 2100 had a leap
      -- day. From March on, every five months then have 153 days.
      local today = (now - now % DAY) / DAY
      local MARCH_1968, MARCH_2100 = -671, 47541
      local day = (today - MARCH_1968 + (today >= MARCH_2100 and 1 or 0)) % 1461
      local year = math.min(math.floor(day / 365), 3)
      day = day - 365 * year
      local next_month = math.floor((153 * (math.floor((5 * day + 2) / 153) + 1) + 2) / 5)
      local days_in_year = (year == 3 and today - day + 365 ~= MARCH_2100) and 366 or 365
      expires = (today - day + math.min(next_month, days_in_year)) * DAY
    end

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

local charged = verdict == ADMITTED and written > 2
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

reply[1] = verdict
reply = table.concat(reply)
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

if holds or renewed then
  local longest = kept_until
  call('ZADD', replies_key, kept_until, sender)
  for _, hold in ipairs(holds or {}) do
    local held, creator, name = unpack(hold)
    if call('ZADD', live_key, held, creator .. name) == 1 then call('HINCRBY', owners_key, creator, 1) end
    longest = math.max(longest, held)
  end
  -- The keys outlast every counter by a day or two, in case the clock steps back.
  -- They end at one instant, so that none is left without the others.
  local life = call('PTTL', hash_key)
  if life * 1000 < longest + DAY - clock then life = math.ceil((longest + 2 * DAY - clock) / 1000) end
  local time = call('TIME')
  local ends = string.format('%.0f', time[1] * 1000 + math.floor(time[2] / 1000) + life)
  for _, key in ipairs(KEYS) do
    call('PEXPIREAT', key, ends)
  end
end
return reply
