-- Times are Unix nanoseconds.
CREATE TABLE value_sets (
	key           TEXT PRIMARY KEY,
	id            INTEGER NOT NULL, -- random
	owner         TEXT NOT NULL,    -- a digest of who began it
	size          INTEGER NOT NULL, -- its rows in kept_values
	held          INTEGER NOT NULL, -- when it can be deleted
	dropped_until INTEGER NOT NULL,
	last_kept     INTEGER NOT NULL,
	source        BLOB NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX value_sets_by_held ON value_sets (held);

CREATE TABLE kept_values (
	set_id  INTEGER NOT NULL,
	hash    BLOB NOT NULL,
	expires INTEGER NOT NULL,
	earlier INTEGER NOT NULL, -- expires, before the last request kept it
	keeps   INTEGER NOT NULL, -- how many requests have kept it
	PRIMARY KEY (set_id, hash)
) STRICT, WITHOUT ROWID;

CREATE INDEX kept_values_by_expiry ON kept_values (set_id, expires);

CREATE TABLE value_owners (
	owner TEXT PRIMARY KEY, -- '' for all together
	sets  INTEGER NOT NULL,
	size  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TRIGGER value_set_created AFTER INSERT ON value_sets BEGIN
	INSERT INTO value_owners VALUES (new.owner, 1, new.size), ('', 1, new.size)
		ON CONFLICT DO UPDATE SET sets = sets + 1, size = size + new.size;
END;

CREATE TRIGGER value_set_resized AFTER UPDATE OF size ON value_sets WHEN new.size != old.size BEGIN
	UPDATE value_owners SET size = size + new.size - old.size WHERE owner IN (new.owner, '');
END;

CREATE TRIGGER value_set_deleted AFTER DELETE ON value_sets BEGIN
	DELETE FROM kept_values WHERE set_id = old.id;
	UPDATE value_owners SET sets = sets - 1, size = size - old.size WHERE owner IN (old.owner, '');
	DELETE FROM value_owners WHERE owner = old.owner AND sets = 0;
END;
