-- Times are Unix nanoseconds.
CREATE TABLE counters (
	key     TEXT PRIMARY KEY,
	owner   TEXT NOT NULL,    -- a digest of who created it
	held    INTEGER NOT NULL, -- when it can be deleted
	entries BLOB NOT NULL     -- expiry, amount and id of each, as big-endian int64s
) STRICT, WITHOUT ROWID;

CREATE INDEX counters_by_held ON counters (held);

CREATE TABLE counter_owners (
	owner TEXT PRIMARY KEY,
	live  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE counter_state (
	latest INTEGER NOT NULL, -- the latest time of a charge or a sweep
	live   INTEGER NOT NULL
) STRICT;

INSERT INTO counter_state VALUES (0, 0);

CREATE TRIGGER counter_created AFTER INSERT ON counters BEGIN
	UPDATE counter_state SET live = live + 1;
	INSERT INTO counter_owners VALUES (new.owner, 1) ON CONFLICT DO UPDATE SET live = live + 1;
END;

CREATE TRIGGER counter_deleted AFTER DELETE ON counters BEGIN
	UPDATE counter_state SET live = live - 1;
	UPDATE counter_owners SET live = live - 1 WHERE owner = old.owner;
	DELETE FROM counter_owners WHERE owner = old.owner AND live = 0;
END;
