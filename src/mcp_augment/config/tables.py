"""The base of the config's models, and how two files' tables are merged."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from mcp_augment.config.reader import ConfigReader, LeftOut, Node
from mcp_augment.config.values import Flag
from mcp_augment.core import Json


class ConfigTable(BaseModel):
    """Known keys, one field each. A key that is empty or wrong keeps its default, and is not in `model_fields_set`.

    `model_construct()` gives the defaults without building a validator, which a project with no config never needs.
    """

    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid")

    all_or_nothing: ClassVar[bool] = False
    """One bad value drops the whole table, which would mean something else without it."""
    short_form: ClassVar[str] = ""
    """The key whose value may be written in place of the table."""
    short_form_types: ClassVar[tuple[type, ...]] = (str,)

    @classmethod
    def written_keys(cls) -> dict[str, str]:
        """The name of each field, by its key in a file."""
        return {str(field.validation_alias or name): name for name, field in cls.model_fields.items()}

    @classmethod
    def nodes_by_key(cls, reader: ConfigReader) -> dict[str, Node]:
        """What is written for the table that is being read."""
        if cls.short_form and isinstance(reader.node.value, cls.short_form_types):
            return {cls.short_form: reader.node}
        return reader.entries(cls.written_keys())

    @model_validator(mode="wrap")
    @classmethod
    def _read_table(cls, given: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if not isinstance(reader := info.context, ConfigReader):
            return validate(given)
        errors_before, names = len(reader.errors), cls.written_keys()
        nodes = cls.nodes_by_key(reader)
        required = [key for key, name in names.items() if cls.model_fields[name].is_required()]
        read = validate(dict.fromkeys(required, Node(None)) | nodes)
        values = {key: value for key in nodes if (value := getattr(read, names[key])) is not None}
        missing = [key for key in required if key not in values]
        if missing and len(reader.errors) == errors_before:
            raise ValueError(f"'{missing[0]}' is missing; add it")
        is_damaged = any(node.value is not None and key not in values for key, node in nodes.items())
        if missing or (is_damaged and (cls.all_or_nothing or isinstance(given, str))):
            raise LeftOut
        return cls.model_construct(**values)

    @field_validator("*", mode="wrap")
    @classmethod
    def _read_value(cls, given: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        return info.context.read(validate, given) if isinstance(info.context, ConfigReader) else validate(given)

    def given(self) -> Json:
        """The fields that the file gave, by name."""
        return {name: value for name, value in vars(self).items() if name in self.model_fields_set}

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def as_json(self) -> Json:
        """What the file gave, as plain data. A lock file holds a hash of this, so its form must not change."""
        fields = type(self).model_fields
        return {fields[name].serialization_alias or name: _plain(value) for name, value in self.given().items()}


def _plain(value: object) -> object:
    if isinstance(value, ConfigTable):
        return value.as_json()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


class Feature(ConfigTable):
    """Naming a feature, even with nothing under it, switches it on; `off` switches it off."""

    short_form = "enabled"

    enabled: Flag = Field(True, description="False switches it off, and keeps the other keys.")

    @classmethod
    def nodes_by_key(cls, reader: ConfigReader) -> dict[str, Node]:
        return {} if reader.node.value is None else super().nodes_by_key(reader)

    @model_validator(mode="after")
    def _overrides_an_earlier_off(self) -> Self:
        """Only what a file gave takes part in a merge, so `enabled` always counts as given."""
        return self.replace(enabled=self.enabled)


TableT = TypeVar("TableT", bound=ConfigTable)


def merged(old: TableT, new: TableT) -> TableT:
    """Tables merge key by key, and lists add up."""
    return old.replace(**_merged_entries(old.given(), new.given()))


def _merged_entries(old: Mapping[str, Any], new: Mapping[str, Any]) -> Json:
    entries = {**old, **new}
    for key in old.keys() & new.keys():
        if isinstance(old[key], ConfigTable):
            entries[key] = merged(old[key], new[key])
        elif isinstance(old[key], Mapping):
            entries[key] = MappingProxyType(_merged_entries(old[key], new[key]))
        elif isinstance(old[key], tuple):
            entries[key] = old[key] + new[key]
    return entries


def switched_on(table: TableT) -> TableT:
    """The table without the features in it that are off, at any depth. The field of such a feature is None."""
    return table.model_construct(**_entries_on(table.given()))


def _entries_on(entries: Mapping[str, Any]) -> Json:
    kept = {key: value for key, value in entries.items() if not isinstance(value, Feature) or value.enabled}
    for key, value in kept.items():
        if isinstance(value, ConfigTable):
            kept[key] = switched_on(value)
        elif isinstance(value, Mapping):
            kept[key] = MappingProxyType(_entries_on(value))
    return kept
