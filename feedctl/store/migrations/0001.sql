-- Each table holds one dataclass, a column a field. Times are Unix seconds, and days are the farm's.

CREATE TABLE meals (
    id TEXT PRIMARY KEY,
    tank TEXT NOT NULL,
    kind TEXT NOT NULL,
    day TEXT NOT NULL,
    started_s REAL NOT NULL,
    run_s REAL NOT NULL,
    grams REAL NOT NULL,
    lasted_s REAL NOT NULL,
    ended_s REAL,
    reason TEXT,
    served INTEGER NOT NULL,
    slot_day TEXT,
    slot TEXT,
    timetable TEXT NOT NULL,
    ration_g REAL NOT NULL,
    cap_g REAL NOT NULL,
    share REAL NOT NULL,
    ordinary INTEGER NOT NULL,
    keen_at_cap INTEGER NOT NULL,
    feed TEXT NOT NULL,
    price_per_kg REAL,
    saved_g REAL,
    note TEXT NOT NULL
);
CREATE INDEX meals_by_tank ON meals (tank);

CREATE TABLE alarms (
    id TEXT PRIMARY KEY,
    tank TEXT NOT NULL,
    kind TEXT NOT NULL,
    source TEXT NOT NULL,
    detail TEXT NOT NULL,
    raised_s REAL NOT NULL,
    cleared_s REAL,
    acknowledged INTEGER NOT NULL
);

CREATE TABLE stock (
    id TEXT PRIMARY KEY,
    tank TEXT NOT NULL,
    day TEXT NOT NULL,
    change TEXT NOT NULL,
    entered_s REAL NOT NULL,
    count INTEGER,
    weight_g REAL,
    note TEXT NOT NULL,
    imported INTEGER NOT NULL,
    undone INTEGER NOT NULL
);
CREATE INDEX stock_by_tank ON stock (tank);

-- Events that have not yet reached the broker or the webhook.
CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    channel TEXT NOT NULL,
    topic TEXT NOT NULL,
    payload TEXT NOT NULL
);

-- Remote requests that have been acted on.
CREATE TABLE transactions (id TEXT PRIMARY KEY, response TEXT NOT NULL);

-- JSON documents: one for the board, one for each tank, and one for each tank's day (`tank/date`).
CREATE TABLE memos (id TEXT PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE checkpoint (
    id INTEGER PRIMARY KEY,
    run_s REAL NOT NULL,
    wall_s REAL NOT NULL,
    synchronised INTEGER NOT NULL
);
