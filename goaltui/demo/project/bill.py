"""Splits a restaurant bill. All amounts are in cents."""


def with_tip(total, percent):
    return total + total * percent // 1000


def split(total, people):
    return [total // people] * people
