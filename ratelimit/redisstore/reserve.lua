-- ARGV[1] is the request: the six numbers below, the owner, then the amount,
-- minimum, maximum and window of each charge. A window is a sliding one's
-- length, a calendar period's length negated, or 0 for a month. The reply is a
-- verdict, then the used amount, wait and receipt of each charge.
--
-- What is rare is kept inside its branch, functions too: Lua builds each
-- function anew on every run.
local ADMITTED, REFUSED, OWNER_FULL, STORE_FULL = 'A', 'R', 'O', 'S'
local DAY, SLOTS = 86400e6, 60
local REMEMBER_MS = '30000' -- twice the longest that a client goes on retrying

local request = ARGV[1]
local clock, grace, dry_run, new_id, max_counters, max_per_owner, owner, position = read('>ddddddc32', request)
if clock < 0 then
  local time = call('TIME')
  clock = time[1] * 1e6 + time[2]
end
local now = clock < latest and latest or clock

-- Answer every charge and work out what to write, before anything is written.
local verdict, created, charged = ADMITTED, 0, false
local reply = {false, '', '', ''} -- has room for a usual request
local rewrites -- of the counters that need more than a new header
for i = 1, count do
  local amount, low, high, window
  amount, low, high, window, position = read('>dddd', request, position)

  local counter = values[VALUE + i]
  local used, held, first_expires, last_expires, last_amount, last_id = 0, 0, NEVER, 0, 0, 0
  local older -- set if the older entries change
  if counter then
    if #counter < OLDER or (#counter - OLDER) % ENTRY ~= 0 then
      return redis.error_reply('ERR the counter ' .. KEYS[KEY + i] .. ' is corrupt: reset it')
    end
    used, held, first_expires, last_expires, last_amount, last_id = read('>dddddd', counter)
  end
  if held <= now then
    used, held, first_expires, last_amount, older = 0, 0, NEVER, 0, ''
  elseif first_expires <= now then
    first_expires, older = NEVER, ''
    for entry = OLDER + 1, #counter, ENTRY do
      local expires, part = read('>dd', counter, entry)
      if expires > now then
        first_expires, older = expires, sub(counter, entry)
        break
      end
      used = used - part
    end
  end
  if last_expires <= now then
    used, last_expires, last_amount = used - last_amount, 0, 0
  end

  local wait, receipt, header = 0, 0, false
  if used < low or amount > high - used then
    verdict = REFUSED
    local entries, left = (older or sub(counter, OLDER + 1)) .. pack('>dd', last_expires, last_amount), used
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
        older = (older or sub(counter, OLDER + 1)) .. pack('>ddd', last_expires, last_amount, last_id)
        if first_expires == NEVER then first_expires = last_expires end
      end
      last_amount, last_id = 0, new_id
    elseif last_expires > expires then
      expires = last_expires
    end

    -- Hold a busy counter a slot longer than need be, so that most charges leave the books alone.
    local hold = held
    if held == 0 then
      hold, created = expires, created + 1
    elseif held < expires then
      hold = expires + slot
    end
    header = pack('>dddddd', used + amount, hold, first_expires, expires, last_amount + amount, last_id)
    receipt, charged = last_id, true
    if older or hold ~= held then
      local creator = held == 0 and owner or sub(counter, HEADER + 1, OLDER)
      rewrites = rewrites or {}
      rewrites[#rewrites + 1] = {KEYS[KEY + i], header .. creator .. (older or sub(counter, OLDER + 1)), creator, hold, held}
      header = false
    end
  end
  values[VALUE + i] = header
  reply[i + 1] = pack('>ddd', used, wait, receipt)
end

-- Find room for new counters, and forget expired ones, in a bounded time.
if verdict == ADMITTED and created > 0 then
  local batch = 128 + created
  for _ = 1, 32 do
    local expired = call('ZRANGEBYSCORE', live_key, '-inf', now, 'LIMIT', 0, batch)
    for _, member in ipairs(expired) do
      local creator = sub(member, 1, OLDER - HEADER)
      call('ZREM', live_key, member)
      if call('HINCRBY', owners_key, creator, -1) <= 0 then call('HDEL', owners_key, creator) end
    end
    if (call('HGET', owners_key, owner) or 0) + created > max_per_owner then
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

call('SET', reply_key, reply, 'PX', REMEMBER_MS)
if now - latest >= 1000 then
  call('SET', meta_key, pack('>Bd', VERSION, now), 'KEEPTTL')
end
for i = 1, count do
  if values[VALUE + i] then call('SETRANGE', KEYS[KEY + i], '0', values[VALUE + i]) end
end

if rewrites or not meta then
  local function milliseconds_until(time)
    return string.format('%.0f', (time - clock + grace) / 1000)
  end
  local longest = not meta and now
  for _, rewrite in ipairs(rewrites or {}) do
    local key, counter, creator, hold, held = unpack(rewrite)
    if hold == held then
      call('SET', key, counter, 'KEEPTTL')
    else
      call('SET', key, counter, 'PX', milliseconds_until(hold))
      if call('ZADD', live_key, hold, creator .. key) == 1 then call('HINCRBY', owners_key, creator, '1') end
      longest = math.max(longest or 0, hold)
    end
  end
  -- The books outlast every counter by a day or two, in case the clock steps back.
  for _, key in ipairs(longest and {meta_key, live_key, owners_key} or {}) do
    if call('PTTL', key) * 1000 < longest + DAY - clock then
      call('PEXPIRE', key, milliseconds_until(longest + 2 * DAY))
    end
  end
end
return reply
