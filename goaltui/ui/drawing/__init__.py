"""Styled text: how it is wrapped, laid out and painted. No text is ever read as markup."""
