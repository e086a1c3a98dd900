-- Remembered values, for a script that has been given their keys.
--
-- A set is a field of values_key: its id, the time until which it is held, the
-- time until which it has dropped a value, when it was last added to, the owner
-- and the source. A value is the field that its set's id and its hash name: its
-- expiry, the expiry before that, and how many requests have kept it. It is also
-- a member of order_key, where id, expiry and hash sort as bytes.
local sets
if #KEYS > 4 then
  sets = {}
  local values_key, order_key, held_key, counts_key = unpack(KEYS, 5)
  local ABSENT, PRESENT, MAYBE_DROPPED = 1, 2, 3
  local HASH, SET_HEADER, SOURCE = 32, 64, 256 -- sizes
  local MAX_VALUES_PER_SET = 10000
  local SETS = ' sets' -- what the name of an owner's count of sets adds to that of its values

  local function load(name)
    local set = {name = name, held = 0, dropped_until = 0, last_kept = 0, source = ''}
    local record = call('HGET', values_key, name)
    if record then
      if #record < SET_HEADER or #record > SET_HEADER + SOURCE then corrupt(name) end
      set.id, set.held, set.dropped_until, set.last_kept, set.owner = read('>c8dddc32', record)
      set.source = sub(record, SET_HEADER + 1)
    end
    return set
  end

  local function load_value(set, hash)
    local record = set.id and call('HGET', values_key, set.id .. hash)
    if not record then return 0, 0, 0, false end
    local expires, earlier, keeps = read('>ddd', record)
    return expires, earlier, keeps, true
  end

  -- save_value takes the expiry that the value had, if it was there.
  local function save_value(set, hash, had, expires, earlier, keeps)
    call('HSET', values_key, set.id .. hash, pack('>ddd', expires, earlier, keeps))
    if had == expires then return end
    call('ZADD', order_key, 0, set.id .. pack('>d', expires) .. hash) -- first, so that the key keeps its expiry
    if had then call('ZREM', order_key, set.id .. pack('>d', had) .. hash) end
  end

  -- between returns the bounds in order_key of the values that expire from one time until before another.
  local function between(set, from, to)
    return '[' .. set.id .. pack('>d', from), '(' .. set.id .. pack('>d', to)
  end

  local function add_count(field, n)
    if n ~= 0 and call('HINCRBY', counts_key, field, n) <= 0 then call('HDEL', counts_key, field) end
  end

  local function delete_values(set, before)
    local members = call('ZRANGEBYLEX', order_key, between(set, 0, before))
    if #members == 0 then return 0 end
    for i, member in ipairs(members) do
      members[i] = set.id .. sub(member, -HASH)
    end
    for first = 1, #members, MAX_ARGUMENTS do
      call('HDEL', values_key, unpack(members, first, math.min(first + MAX_ARGUMENTS - 1, #members)))
    end
    call('ZREMRANGEBYLEX', order_key, between(set, 0, before))
    add_count(set.owner, -#members)
    return #members
  end

  -- delete deletes a set, even a corrupt one, and returns how many values it had.
  function sets.delete(name)
    local record = call('HGET', values_key, name) or ''
    call('HDEL', values_key, name)
    call('ZREM', held_key, name)
    if #record < SET_HEADER then return 0 end
    local set = {id = sub(record, 1, 8), owner = sub(record, SET_HEADER - OWNER + 1, SET_HEADER)}
    add_count(set.owner .. SETS, -1)
    return delete_values(set, NEVER)
  end

  -- A reservation goes on with four caps and the number of its sets. Each has its
  -- name, source, window, an id for if it is new, whether the request adds to it
  -- and has dropped values, its lookups (a hash and an expected answer), and the
  -- hashes to keep.
  local asked, max_values, max_values_per_owner, max_sets, max_sets_per_owner = {}

  -- look_up answers the lookups, and returns whether they hold and whether the request adds to a set.
  function sets.look_up(position, now)
    local holds, adds, n = true, false
    max_values, max_values_per_owner, max_sets, max_sets_per_owner, n, position = read('>ddddd', request, position)
    for i = 1, n do
      local name, lookups
      name, position = read('>I4c0', request, position)
      local set = load(name)
      set.new_source, set.window, set.new_id, set.adds, set.drops, lookups, set.keep, position = read('>I4c0dc8ddI4c0I4c0', request, position)
      set.adds, set.drops = set.adds == 1, set.drops == 1
      if set.held <= now then set.last_kept, set.source = 0, '' end

      local answers = {}
      for at = 1, #lookups, HASH + 1 do
        local hash, expected = read('c32B', lookups, at)
        local found = load_value(set, hash) > now and PRESENT or set.dropped_until > now and MAYBE_DROPPED or ABSENT
        answers[#answers + 1] = string.char(found)
        holds = holds and (expected == 0 or expected == found)
      end
      set.answers, adds, asked[i] = table.concat(answers), adds or set.adds, set
    end
    return holds, adds
  end

  local function room(owner)
    local values, own_sets = unpack(call('HMGET', counts_key, owner, owner .. SETS))
    return math.max(0, math.min(max_values_per_owner - (values or 0), max_values - call('ZCARD', order_key))),
      math.max(0, math.min(max_sets_per_owner - (own_sets or 0), max_sets - call('ZCARD', held_key)))
  end

  -- make_room deletes what has expired, in a bounded time. It returns whether the
  -- new sets fit, and no value would be dropped for which later sweeps have room;
  -- and how much it has deleted.
  function sets.make_room(owner, now)
    local created, wanted, deleted = 0, 0, 0
    for _, set in ipairs(asked) do
      if set.adds then
        if set.held > now then
          deleted = deleted + delete_values(set, now + 1)
        else
          if set.id then deleted = deleted + 1 + sets.delete(set.name) end
          set.id, set.dropped_until, created = nil, 0, created + 1
        end
        wanted = wanted + #set.keep / HASH
      end
    end
    local batch, swept = 128 + created, 0
    local expired = call('ZRANGEBYSCORE', held_key, '-inf', now, 'LIMIT', 0, batch)
    for _, name in ipairs(expired) do
      if swept < MAX_VALUES_PER_SET then swept = swept + sets.delete(name) end
    end
    local more = #expired == batch or swept >= MAX_VALUES_PER_SET
    local for_values, for_sets = room(owner)
    return for_sets >= created and not (more and for_values < wanted), deleted + #expired
  end

  -- keep adds to the sets, and returns until when the last of them is held.
  function sets.keep(owner, now)
    local longest = 0
    for _, set in ipairs(asked) do
      if set.adds then
        if not set.id then
          set.id, set.owner = set.new_id, owner
          add_count(owner .. SETS, 1)
        end
        local free = math.min(MAX_VALUES_PER_SET - call('ZLEXCOUNT', order_key, between(set, 0, NEVER)), (room(set.owner)))
        local until_when, added, kept = expiry(set.window, now), 0, {}
        for at = 1, #set.keep, HASH do
          local hash = sub(set.keep, at, at + HASH - 1)
          local expires, _, keeps, known = load_value(set, hash)
          if known or added < free then
            save_value(set, hash, known and expires, math.max(expires, until_when), expires, keeps + 1)
            added, kept[#kept + 1] = known and added or added + 1, '\1'
          else
            set.drops, kept[#kept + 1] = true, '\0'
          end
        end
        add_count(set.owner, added)
        local held = math.max(set.held, until_when)
        call('HSET', values_key, set.name, set.id .. pack('>ddd', held, set.drops and held or set.dropped_until, now) .. set.owner .. set.new_source)
        call('ZADD', held_key, held, set.name)
        set.receipt, set.kept, longest = set.id .. pack('>d', until_when), table.concat(kept), math.max(longest, held)
      end
    end
    return longest
  end

  -- reply returns, for each set: its id and the expiry if it was added to, the time
  -- and the padded source of the addition before, a byte for each lookup, and a
  -- byte for each value that says whether it was kept.
  function sets.reply()
    local parts = {}
    for i, set in ipairs(asked) do
      parts[i] = (set.receipt or pack('>dd', 0, 0)) .. pack('>dd', set.last_kept, #set.source) ..
        set.source .. string.rep('\0', SOURCE - #set.source) .. set.answers .. (set.kept or string.rep('\0', #set.keep / HASH))
    end
    return table.concat(parts)
  end

  -- undo reads to the end of the request the id, expiry and hashes of each
  -- set. A value that is no longer kept stays, as one that has expired.
  function sets.undo(position)
    while position <= #request do
      local id, until_when, hashes
      id, until_when, hashes, position = read('>c8dI4c0', request, position)
      local set = {id = id} -- a set that has been reset or begun anew has no values under this id
      for at = 1, until_when > latest and #hashes or 0, HASH do
        local hash = sub(hashes, at, at + HASH - 1)
        local expires, earlier, keeps, known = load_value(set, hash)
        if known and keeps <= 1 then
          save_value(set, hash, expires, 0, 0, 0)
        elseif known then
          save_value(set, hash, expires, expires == until_when and earlier or expires, earlier, keeps - 1)
        end
      end
    end
  end

  -- usage returns how many live values a set has, their last expiry, and until
  -- when it has dropped one. A time that has passed is 0.
  function sets.usage(name, now)
    local set = load(name)
    if set.held <= now then return 0, 0, 0 end
    local from, to = between(set, now + 1, NEVER)
    local last = call('ZREVRANGEBYLEX', order_key, to, from, 'LIMIT', 0, 1)[1]
    return call('ZLEXCOUNT', order_key, from, to), last and read('>d', last, 9) or 0, set.dropped_until > now and set.dropped_until or 0
  end
end

