"""The digest covers the code that derives the record."""

import grimp

from monitor.store.code_version import DERIVING_MODULES, deriving_sources


def test_it_covers_what_pythons_own_parser_finds_imported():
    graph = grimp.build_graph("monitor", cache_dir=None)
    imported = {module for root in DERIVING_MODULES for module in graph.find_upstream_modules(root)}
    assert deriving_sources().keys() == imported | set(DERIVING_MODULES)


def test_it_covers_the_science_behind_the_record_and_no_outlet():
    covered = {module.removeprefix("monitor.") for module in deriving_sources()}
    assert covered >= {"measure.frame_checks", "measure.berries", "tracking.pooling", "buds.counting", "values"}
    assert not covered & {"record.glossary", "record.exports", "record.health.problems", "record.fruit.trials"}
    assert "config.cameras" in covered and not covered & {"config.settings", "config.web", "config.loading"}
