import unittest

from bill import split, with_tip


class BillTest(unittest.TestCase):
    def test_tip(self):
        self.assertEqual(with_tip(2000, 15), 2300)

    def test_even_split(self):
        self.assertEqual(split(900, 3), [300, 300, 300])

    def test_no_cent_is_lost(self):
        self.assertEqual(split(1000, 3), [334, 333, 333])
