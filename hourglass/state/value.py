from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Frozen, typed and closed: a mistyped field is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
