"""Maintainers in this process, who read a page's form and send it back as a browser would."""

from html import unescape
from html.parser import HTMLParser

from django.test import Client
from django.utils.html import strip_tags

from catalog import listings
from catalog.changes import drafts, publishing
from catalog.checks import staffing
from catalog.models import Service, Tool
from core.accounts import people
from core.accounts.models import OPERATOR, User

SHOP = {"name": "shop", "url": "http://127.0.0.1:9"}
CENTS = {
    "type": "object",
    "required": ["cents"],
    "properties": {"cents": {"type": "integer"}, "memo": {"type": "string"}},
}


def tool(name="pay", **fields):
    return {"name": name, "service": "shop", "request": {"method": "POST", "path": f"/{name}"}} | fields


class Fields(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.values, self._open, self._is_template = {}, None, False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        is_sent = given.get("type") not in ("radio", "checkbox") or "checked" in given
        self._is_template |= tag == "template"
        if self._is_template:
            return
        if tag in ("textarea", "select") and "name" in given:
            self._open = tag, given["name"]
            self.values[given["name"]] = ""
        elif tag == "option" and self._open and "selected" in given:
            self.values[self._open[1]] = given.get("value", "")
        elif tag == "input" and "name" in given and is_sent:
            self.values[given["name"]] = given.get("value", "on" if "checked" in given else "")

    def handle_data(self, text):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] += text.replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self._is_template &= tag != "template"
        if tag in ("textarea", "select"):
            self._open = None


class Page:
    def __init__(self, client, response):
        self.client, self.status, self.html = client, response.status_code, response.content.decode()
        self.address = response.wsgi_request.get_full_path()
        self.text = " ".join(unescape(strip_tags(self.html)).split())
        self.fields = Fields(self.html).values

    def send(self, changes=None, **more):
        """A change of None removes the field."""
        data = {name: value for name, value in (self.fields | (changes or {}) | more).items() if value is not None}
        return Page(self.client, self.client.post(self.address, data, follow=True))


class Person:
    def __init__(self, name, *roles, groups=()):
        self.user = people.add(name, roles=roles or ["maintainer"], groups=groups, by=OPERATOR)
        self.client = Client()
        self.client.force_login(self.user)

    def open(self, path=""):
        return Page(self.client, self.client.get(f"/catalog/{path}", follow=True))

    def post(self, path, data):
        return Page(self.client, self.client.post(f"/catalog/{path}", data, follow=True))

    def edit(self, changes, name="pay"):
        return self.open(f"tools/{name}/edit/").send(changes)

    def publish(self, query="tool=pay", note="Agreed with finance."):
        return self.open(f"publish/?{query}").send(note=note)


class Studio:
    person = Person

    def __init__(self):
        self.apply(tool(input_schema=CENTS), services=[SHOP])
        self.ann, self.bob = Person("ann", "maintainer", "admin"), Person("bob")
        User.objects.update(is_reviewer=False)  # the first admin is given every role

    def apply(self, *tools, services=()):
        publishing.publish(publishing.plan({"services": list(services), "tools": list(tools)}), by=OPERATOR)

    def draft(self, *sources, suggestions=()):
        with drafts.changing(self.ann.user):
            shop = Service.objects.get(name="shop")
            for source in sources:
                row, _ = Tool.objects.get_or_create(name=source["name"])
                drafts.save(row, shop, source, over=None, by=self.ann.user, suggestions=list(suggestions))

    def require_two(self):
        staffing.require_second_maintainer(True, by=self.ann.user)

    def source(self, name="pay"):
        return drafts.find(name).source

    def spec(self, name="pay"):
        return listings.current([name])[name].spec

    def live(self):
        return {name for name, listing in listings.current().items() if not listing.is_retired}
