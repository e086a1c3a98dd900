-- replies_key is this request's own, and keeps it from taking effect twice.
if call('EXISTS', replies_key) == 1 then return 'done' end
local name = ARGV[NAME + 1]
local creator = sub(call('HGET', hash_key, name .. REST) or '', 1, OWNER)
call('HDEL', hash_key, name, name .. REST) -- first, since a server that is out of memory allows it
if call('ZREM', live_key, creator .. name) == 1 and call('HINCRBY', owners_key, creator, -1) <= 0 then
  call('HDEL', owners_key, creator)
end
sets.delete(name)
call('SET', replies_key, '', 'EX', 3600)
return 'done'
