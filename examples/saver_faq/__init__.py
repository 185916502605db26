"""A small retrieval app under the plugin. `python -m examples.saver_faq` runs it with no network."""
