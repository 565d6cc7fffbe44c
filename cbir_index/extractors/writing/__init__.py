"""Reading the writing in pictures, with the models of RapidOCR."""
