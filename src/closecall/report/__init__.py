"""What any page or summary needs: blocks of text, tables and charts, and their layout."""
