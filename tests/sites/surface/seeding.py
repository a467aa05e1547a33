from sites.tenants.models import tenant_scope
from tests.sites.surface.registry import APP_MODULES


class SeededSite:
    """A site with one row of every kind that a URL or a request body can reference.

    Every name in it contains `marker`, so that a leak is detectable in a response. `rows` and `ids` are keyed by the
    placeholders of the route tables.
    """

    def __init__(self, organisation, marker):
        self.organisation = organisation
        self.marker = marker
        self.rows = {}
        self.ids = {}
        self.agent_secret = None
        self.add_row("organisation", organisation)
        with tenant_scope(organisation):
            for module in APP_MODULES:
                if hasattr(module, "seed_rows"):
                    module.seed_rows(self)

    @property
    def site(self):
        return self.rows["site"]

    def add_row(self, placeholder, row):
        self.rows[placeholder] = row
        self.ids[placeholder] = str(row.pk)
        return row

    def create_row(self, placeholder, model, **fields):
        return self.add_row(placeholder, model.objects.create(**fields))
