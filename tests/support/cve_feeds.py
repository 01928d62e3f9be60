"""Builders of small, invented feeds."""

import json

XML_NAMESPACES = (
    'xmlns="http://scap.nist.gov/schema/feed/vulnerability/2.0" '
    'xmlns:vuln="http://scap.nist.gov/schema/vulnerability/0.4" '
    'xmlns:cvss="http://scap.nist.gov/schema/cvss-v2/0.2" '
    'xmlns:lang="http://cpe.mitre.org/language/2.0"'
)


def build_product(name="mariadb:mariadb", version="*", rest="*:*:*:*:*:*:*", vulnerable=True, **bounds):
    """Return a CPE match. `bounds` are named as in the feeds, without "version": `EndExcluding="10.5.9"`."""
    limits = {f"version{key}": value for key, value in bounds.items()}
    return {"vulnerable": vulnerable, "criteria": f"cpe:2.3:a:{name}:{version}:{rest}", **limits}


def build_metric(score, kind="Primary"):
    return {"type": kind, "cvssData": {"baseScore": score, "vectorString": "AV:N"}}


def build_record(
    number, *products, summary="A flaw.", modified="2024-01-01T00:00:00.000", score=7.5, cwe="CWE-89", **fields
):
    cve = {
        "id": f"CVE-2020-{number:04}",
        "published": "2020-02-03T04:05:06.000",
        "lastModified": modified,
        "vulnStatus": "Analyzed",
        "descriptions": [{"lang": "es", "value": "Un fallo."}, {"lang": "en", "value": summary}],
        "metrics": {"cvssMetricV31": [build_metric(score)]} if score is not None else {},
        "weaknesses": [{"description": [{"lang": "en", "value": cwe}]}],
        "references": [{"url": "https://example.org/advisory"}],
    }
    if products:
        cve["configurations"] = [{"nodes": [{"operator": "OR", "negate": False, "cpeMatch": list(products)}]}]
    return {"cve": cve | fields}


def build_json_feed(*records, **layout):
    return json.dumps({"format": "NVD_CVE", "version": "2.0", "vulnerabilities": records}, **layout).encode()


def build_xml_entry(number, *uris, summary="An old flaw.", modified="2012-01-01T00:00:00.000-05:00", extra=""):
    products = "".join(f"<vuln:product>{uri}</vuln:product>" for uri in uris)
    return f"""<entry id="CVE-2020-{number:04}">{extra}
      <vuln:vulnerable-software-list>{products}</vuln:vulnerable-software-list>
      <vuln:published-datetime>2011-12-31T22:00:00.000-05:00</vuln:published-datetime>
      <vuln:last-modified-datetime>{modified}</vuln:last-modified-datetime>
      <vuln:cvss><cvss:base_metrics><cvss:score>9.3</cvss:score>
        <cvss:access-vector>NETWORK</cvss:access-vector><cvss:access-complexity>MEDIUM</cvss:access-complexity>
      </cvss:base_metrics></vuln:cvss>
      <vuln:cwe id="CWE-264"/>
      <vuln:references><vuln:reference href="https://example.org/old">old</vuln:reference></vuln:references>
      <vuln:summary>{summary}</vuln:summary>
    </entry>"""


def build_xml_feed(*entries, prolog=""):
    return f'<?xml version="1.0" encoding="UTF-8"?>{prolog}<nvd {XML_NAMESPACES}>{"".join(entries)}</nvd>'.encode()


def build_catalogue(name="SQL Injection", version="4.14", namespace="cwe-7"):
    return f"""<Weakness_Catalog xmlns="http://cwe.mitre.org/{namespace}" Version="{version}">
      <Weaknesses><Weakness ID="89" Name="{name}">
        <Observed_Examples><Observed_Example><Description>Not this.</Description></Observed_Example></Observed_Examples>
        <Description>Input   becomes <b>SQL</b>.</Description>
      </Weakness></Weaknesses>
      <Categories><Category ID="264" Name="Permissions"><Summary>Who may do what.</Summary></Category></Categories>
      <External_References><External_Reference Reference_ID="REF-1"/></External_References>
    </Weakness_Catalog>""".encode()
