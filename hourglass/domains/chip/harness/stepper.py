# This file is appended to a model's source, and runs only in the sandbox.
# mypy: ignore-errors


def _hourglass_step(job):
    from operator import index

    def plain(value):
        try:
            return index(value)
        except TypeError:  # numpy's booleans and whole floats are numbers too
            return int(value) if type(value).__name__[:4] in ("bool", "floa") and value % 1 == 0 else repr(value)[:40]

    if not callable(globals().get("TopModule")):
        raise NameError("the program defines no class named TopModule")
    evaluate, names = globals()["TopModule"]().eval, job["inputs"]
    columns = [(name, []) for name in job["outputs"]]
    for values in job["calls"]:
        outputs = evaluate(dict(zip(names, values, strict=True)))
        if not hasattr(outputs, "get"):
            raise TypeError(f"eval() returned {type(outputs).__name__}, and should return a dict")
        for name, column in columns:
            value = outputs.get(name)
            column.append(value if value is None or type(value) is int else plain(value))
    return [column for _, column in columns]
