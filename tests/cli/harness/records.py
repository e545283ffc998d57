"""Reading a trace in JSON Lines."""

import json


class Records(list):
    """A list of records, each a dict. Selections are Records too, so they chain."""

    @classmethod
    def parse(cls, text):
        """A last line without its newline is still being written, and is left out."""
        return cls(json.loads(line) for line in text.split("\n")[:-1])

    def where(self, **fields):
        """Those with these values. None stands for an absent field."""
        return Records(r for r in self if all(r.get(k) == v for k, v in fields.items()))

    def of(self, record_type, **fields):
        return self.where(type=record_type, **fields)

    def calls(self, *names, **fields):
        """Syscall records with any of these names, or with any name if none is given."""
        return Records(r for r in self.of("syscall", **fields) if not names or r["name"] in names)

    def one(self, record_type=None, **fields):
        """The only such record."""
        found = self.of(record_type, **fields) if record_type else self.where(**fields)
        assert len(found) == 1, f"{len(found)} records are {record_type} {fields}: {found or self}"
        return found[0]

    def values(self, field):
        return [record.get(field) for record in self]

    def total(self, field):
        return sum(record.get(field, 0) for record in self)

    def histogram(self, metric="rtt", by=None, group=None):
        """One histogram of the final report; by default, that of every RTT."""
        return self.one("hist", metric=metric, by=by, group=group, interval=None)
