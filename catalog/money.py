"""The `money()` function of summaries."""

# ISO 4217 gives every other currency two decimal places.
DECIMALS = {
    **dict.fromkeys(("BIF", "CLP", "DJF", "GNF", "ISK", "JPY", "KMF", "KRW", "PYG", "RWF", "UGX", "VND"), 0),
    **dict.fromkeys(("VUV", "XAF", "XOF", "XPF"), 0),
    **dict.fromkeys(("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"), 3),
}
SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}


def money(minor_units: float, currency: str) -> str:
    """An amount in a currency's smallest unit, as people write it: 4200 USD is $42.00."""
    if minor_units != int(minor_units):
        raise ValueError("money() takes a whole number of the currency's smallest unit")
    currency = currency.upper()
    places = DECIMALS.get(currency, 2)
    whole, fraction = divmod(abs(int(minor_units)), 10**places)
    amount = f"{whole:,}.{fraction:0{places}}" if places else f"{whole:,}"
    sign = "-" if minor_units < 0 else ""
    return f"{sign}{SYMBOLS[currency]}{amount}" if currency in SYMBOLS else f"{sign}{amount} {currency}"
