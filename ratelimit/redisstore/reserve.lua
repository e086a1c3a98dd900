-- ARGV[1] is the request: the seven numbers below, then the amount, minimum,
-- maximum and window of each charge. ARGV[2] is the owner, and ARGV[3] how many
-- milliseconds to remember the reply. The reply is a verdict, then the used
-- amount, wait and receipt of each charge.
local request, owner = ARGV[1], ARGV[2]
local clock, grace, dry_run, id, max_counters, max_per_owner, slots, position = read('>ddddddd', request)
local ADMITTED, REFUSED, OWNER_FULL, STORE_FULL = 'A', 'R', 'O', 'S'
local DAY = 86400e6

if clock < 0 then
  local time = call('TIME')
  clock = time[1] * 1e6 + time[2]
end
local now = clock < latest and latest or clock

-- Answer every charge.
local verdict, charges, created, charged = ADMITTED, {}, 0, false
for i = 1, #KEYS - FIXED_KEYS do
  local amount, low, high, window
  amount, low, high, window, position = read('>dddd', request, position)
  local counter, used, held, first, wait = values[FIXED_KEYS + i], 0, 0, HEADER + 1, 0
  if counter then
    if #counter <= HEADER or #counter % ENTRY ~= 0 then
      return redis.error_reply('ERR the counter ' .. KEYS[FIXED_KEYS + i] .. ' is corrupt: reset it')
    end
    used, held = read('>dd', counter)
  end
  if held <= now then
    counter, used, held = '', 0, 0
  end
  while first < #counter do
    local expires, part = read('>dd', counter, first)
    if expires > now then break end
    used, first = used - part, first + ENTRY
  end

  if used < low or amount > high - used then
    verdict = REFUSED
    local left = used
    for entry = first, #counter, ENTRY do
      local expires, part = read('>dd', counter, entry)
      left = left - part
      if left < low then break end
      if amount <= high - left then
        wait = expires - clock
        break
      end
    end
  elseif amount > 0 then
    charged = true
    if held == 0 then created = created + 1 end
  end
  charges[i] = {amount, window, counter, used, held, first, wait}
end

-- sweep forgets a batch of expired counters, and reports whether there may be more.
local function sweep()
  local batch = 128 + created
  local expired = call('ZRANGEBYSCORE', live_key, '-inf', now, 'LIMIT', 0, batch)
  for _, member in ipairs(expired) do forget(member) end
  return #expired == batch
end

-- Find room for new counters, in a bounded time.
if verdict == ADMITTED and created > 0 then
  for _ = 1, 32 do
    local more = sweep()
    if (call('HGET', owners_key, owner) or 0) + created > max_per_owner then
      verdict = OWNER_FULL
    elseif call('ZCARD', live_key) + created > max_counters then
      verdict = STORE_FULL
    else
      verdict = ADMITTED
    end
    if verdict == ADMITTED or not more then break end
  end
end

local reply = {verdict}
if verdict ~= ADMITTED or dry_run == 1 or not charged then
  for i, charge in ipairs(charges) do
    reply[i + 1] = pack('>ddd', charge[4], charge[7], 0)
  end
  return table.concat(reply)
end

local function end_of_month()
  local today, ends, year = math.floor(now / DAY), 0, 1970
  while true do
    local leap = year % 4 == 0 and (year % 100 ~= 0 or year % 400 == 0)
    local days = leap and 366 or 365
    if ends + days > today then
      for _, length in ipairs {31, leap and 29 or 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31} do
        ends = ends + length
        if ends > today then return ends * DAY end
      end
    end
    ends, year = ends + days, year + 1
  end
end

local function milliseconds_until(time)
  return string.format('%.0f', (time - clock + grace) / 1000)
end

-- Make the charges. A window is a sliding one's length, a calendar period's
-- length negated, or 0 for a month.
local longest = 0
for i = 1, #charges do
  local amount, window, counter, used, held, first = unpack(charges[i])
  local receipt = 0
  if amount > 0 then
    local expires, slot = now + window, 0
    if window > 0 then
      slot = (window - window % slots) / slots
    elseif window < 0 then
      expires = now - window - (now + 3 * DAY) % -window -- 1970 began on a Thursday
    else
      expires = end_of_month()
    end

    -- Join the last entry if it falls in the same slot.
    local kept, total = #counter, amount
    receipt = id
    if first < kept then
      local last_expires, last_amount, last_id = read('>ddd', counter, kept - ENTRY + 1)
      if last_expires >= (slot > 0 and expires - expires % slot or expires) then
        kept, total, receipt = kept - ENTRY, amount + last_amount, last_id
        if last_expires > expires then expires = last_expires end
      end
    end

    -- Hold a busy counter a slot longer than need be, so that most charges leave the books alone.
    local key, creator, hold = KEYS[FIXED_KEYS + i], owner, expires
    if held > 0 then
      creator, hold = sub(counter, HEADER - OWNER + 1, HEADER), expires > held and expires + slot or held
    end
    counter = pack('>ddc0c0ddd', used + amount, hold, creator, sub(counter, first, kept), expires, total, receipt)
    if hold == held then
      call('SET', key, counter, 'KEEPTTL')
    else
      call('SET', key, counter, 'PX', milliseconds_until(hold))
      if call('ZADD', live_key, hold, creator .. key) == 1 then
        call('HINCRBY', owners_key, creator, 1)
      end
      if hold > longest then longest = hold end
    end
  end
  reply[i + 1] = pack('>ddd', used, 0, receipt)
end

if now - latest >= 1000 or not meta then
  call('SET', meta_key, pack('>c0d', VERSION, now), 'KEEPTTL')
end
if longest > 0 or not meta then
  -- The books outlast every counter by a day or two, in case the clock steps back.
  for _, key in ipairs {meta_key, live_key, owners_key} do
    local needed = math.max(longest, now) + DAY
    if call('PTTL', key) * 1000 < needed - clock then
      call('PEXPIRE', key, milliseconds_until(needed + DAY))
    end
  end
end

reply = table.concat(reply)
call('SET', reply_key, reply, 'PX', ARGV[3])
return reply
