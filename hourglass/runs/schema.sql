-- Format 1. After a release, a change here needs a new number and a migration in store.py.

-- The manifest, and other small JSON documents by name.
CREATE TABLE documents (name TEXT PRIMARY KEY, json TEXT NOT NULL);

-- Every long text, once: UTF-8 in a Zstandard frame. The other tables refer to it by id.
CREATE TABLE texts (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, body BLOB NOT NULL);

CREATE TABLE problems (
    task TEXT NOT NULL UNIQUE,
    digest TEXT NOT NULL,
    cluster TEXT,
    band TEXT,
    problem INTEGER NOT NULL REFERENCES texts
);

CREATE TABLE calls (
    method TEXT, task TEXT, sample INTEGER, stage TEXT, round INTEGER, attempt INTEGER,
    model TEXT NOT NULL,
    request TEXT NOT NULL, -- JSON: text ids for the parts, the tools and each turn of the history
    text INTEGER NOT NULL REFERENCES texts,
    reply TEXT NOT NULL, -- JSON: the reply, less its text and usage
    input_tokens INTEGER, cached_tokens INTEGER, output_tokens INTEGER, thinking_tokens INTEGER,
    cost_usd REAL, -- NULL: the price is unknown
    at REAL NOT NULL,
    UNIQUE (method, task, sample, stage, round, attempt)
);

CREATE TABLE results (
    method TEXT, task TEXT, sample INTEGER,
    result TEXT NOT NULL, -- JSON: all that a table needs
    predictions INTEGER NOT NULL REFERENCES texts,
    steps TEXT NOT NULL, -- JSON: [stage, round, {field: text id}]; a negative id is a text that holds JSON
    score INTEGER NOT NULL REFERENCES texts,
    UNIQUE (method, task, sample)
);

-- Samples lost to infrastructure, until a resumed run draws them.
CREATE TABLE losses (method TEXT, task TEXT, sample INTEGER, cause TEXT NOT NULL, UNIQUE (method, task, sample));

-- Calls that have left in a batch job or in a file of requests.
CREATE TABLE pending (
    name TEXT PRIMARY KEY, -- the line's custom_id
    key TEXT NOT NULL, model TEXT NOT NULL, request TEXT NOT NULL, -- as in `calls`
    label TEXT, -- our name for the job, written before it is submitted; NULL for a file
    job TEXT -- the provider's name for it
);
CREATE INDEX pending_by_label ON pending (label);
