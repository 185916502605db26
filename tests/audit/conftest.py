from tests.support.ledgers import location as location
