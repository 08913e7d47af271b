"""The panels that open above the input box: questions, the help and the session picker."""
