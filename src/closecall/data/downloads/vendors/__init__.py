"""One module for each client library. Each turns its replies into traded prices, shares and currency."""
