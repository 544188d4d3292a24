import unittest
from datetime import date

from lending.fines import fine, fines_by_member, mean_fine
from lending.loans import Ledger


class LendingTest(unittest.TestCase):
    def setUp(self) -> None:
        self.ledger = Ledger()
        self.loan = self.ledger.lend("Emma", "card-1", date(2025, 3, 1))

    def test_a_book_is_lent_once(self) -> None:
        with self.assertRaises(ValueError):
            self.ledger.lend("Emma", "card-2", date(2025, 3, 2))

    def test_a_returned_book_is_not_overdue(self) -> None:
        self.ledger.take_back("Emma")
        self.assertEqual(self.ledger.overdue(date(2025, 6, 1)), [])

    def test_a_fine_grows_to_a_limit(self) -> None:
        self.assertEqual(fine(self.loan, date(2025, 3, 22)), 0)
        self.assertEqual(fine(self.loan, date(2025, 3, 25)), 60)
        self.assertEqual(fine(self.loan, date(2026, 1, 1)), 500)

    def test_a_member_owes_for_every_late_book(self) -> None:
        self.ledger.lend("Dracula", "card-1", date(2025, 3, 2))
        self.ledger.lend("Ulysses", "card-2", date(2025, 3, 3))
        owed = fines_by_member(self.ledger, date(2025, 3, 25))
        self.assertEqual(owed, {"card-1": 100, "card-2": 20})

    def test_the_mean_fine_is_over_the_late_books(self) -> None:
        self.ledger.lend("Dracula", "card-2", date(2025, 3, 2))
        self.assertEqual(mean_fine(self.ledger, date(2025, 3, 25)), 50)

    def test_the_mean_fine_is_nothing_when_no_book_is_late(self) -> None:
        self.assertEqual(mean_fine(self.ledger, date(2025, 3, 2)), 0)
