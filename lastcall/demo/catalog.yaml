# The demo's catalog. The demo replaces SHOP_URL and SANDBOX_URL with the addresses of the shop and of a copy.

services:
  - name: shop
    url: SHOP_URL
    headers:
      Authorization: {env: LASTCALL_SECRET_SHOP}
    defaults: {timeout: 10s}
    sandbox:
      url: SANDBOX_URL
      headers:
        Authorization: {env: LASTCALL_SECRET_SHOP_SANDBOX}

tools:
  # Reads run unattended.

  - name: get_order
    service: shop
    description: Read an order, with what has been refunded so far.
    undo: read_only
    risk: low
    request: {method: GET, path: '/orders/{order_id}'}
    input_schema:
      type: object
      required: [order_id]
      additionalProperties: false
      properties:
        order_id: &order_id {type: string, title: Order, pattern: '^A-[0-9]+$'}

  - name: search_ledger
    service: shop
    description: Find the ledger's entries that carry a reference.
    undo: read_only
    risk: low
    request: {method: GET, path: /entries}
    input_schema:
      type: object
      required: [reference]
      additionalProperties: false
      properties:
        reference: {type: string}

  # It can't be undone, so a person approves. The shop honours keys, so a lost reply is safely sent again.

  - name: refund_order
    service: shop
    description: Return money to the card that paid for an order.
    risk: high
    request:
      method: POST
      path: /orders/{order_id}/refunds
      add: '{"reference": action.key}'
    input_schema:
      type: object
      required: [order_id, cents, note]
      additionalProperties: false
      properties:
        order_id: *order_id
        cents: &cents {type: integer, title: Amount in cents, minimum: 1}
        note: &note {type: string, title: Note to the customer, maxLength: 200}
    output_schema: {type: object, required: [id, cents]}
    before:
      tool: get_order
      arguments: '{"order_id": args.order_id}'
      watch: before.refunded_cents
    summary: '"Refund " + money(args.cents, "USD") + " to " + before.customer + " for order " + args.order_id'
    undo: irreversible
    repeat: with_key
    key: {header: Idempotency-Key, kept_for: 24h}
    point_of_no_return:
      description: The money leaves as soon as the shop has the request.
    reconcile: &by_reference
      probe: {tool: search_ledger, arguments: '{"reference": action.key}'}
      applied_when: size(probe.entries) > 0
      absent_when: size(probe.entries) == 0
      result: probe.entries[0]
      settles_within: 10s
      instructions: Look for it in the shop's ledger, at SHOP_URL/
    approval:
      expires_after: 4h
      rules:
        - {when: args.cents > 20000, reviewers: finance, message: Finance approves refunds over $200.}
    preconditions:
      - rule: args.cents <= before.paid_cents - before.refunded_cents
        message: A refund can't be more than what is left of the payment.
    postconditions:
      - {rule: result.cents == args.cents, message: The refund is for the amount approved.}

  # The shop takes no key for this and can't be asked about it, so a lost reply goes to a person.

  - name: send_gift_card
    service: shop
    description: Email a gift card to the customer who placed an order.
    request: {method: POST, path: '/orders/{order_id}/gift-cards'}
    input_schema:
      type: object
      required: [order_id, cents, note]
      additionalProperties: false
      properties: {order_id: *order_id, cents: *cents, note: *note}
    before: {tool: get_order, arguments: '{"order_id": args.order_id}'}
    summary: '"Send " + before.customer + " a " + money(args.cents, "USD") + " gift card"'
    undo: compensable
    repeat: unsafe
    point_of_no_return:
      description: The card can be voided for 30 days, but the customer will have seen the email.
      after: 30d
    compensation: {tool: void_gift_card, arguments: '{"card_id": result.id}'}
    reconcile:
      instructions: >-
        Open the shop's ledger at SHOP_URL/ and look for a gift card on this order.
        If it is there, it was sent, and sending it again would give the customer two.
    preconditions:
      - {rule: args.cents <= 10000, message: A gift card can be for at most $100.}

  - name: void_gift_card
    service: shop
    description: Stop a gift card from being spent.
    request: {method: DELETE, path: '/gift-cards/{card_id}'}
    summary: '"Void gift card " + args.card_id'
    undo: irreversible
    repeat: safe

  # It can be undone, so it runs unattended. A probe settles a lost reply.

  - name: reserve_stock
    service: shop
    description: Set stock aside for an order.
    risk: low
    request:
      method: POST
      path: /orders/{order_id}/reservations
      add: '{"reference": action.key}'
    input_schema:
      type: object
      required: [order_id, product, quantity]
      additionalProperties: false
      properties:
        order_id: *order_id
        product: {type: string, title: Product}
        quantity: {type: integer, title: Quantity, minimum: 1}
    summary: '"Reserve " + string(args.quantity) + " × " + args.product + " for order " + args.order_id'
    undo: reversible
    repeat: unsafe
    compensation: {tool: release_stock, arguments: '{"reservation_id": result.id}'}
    reconcile: *by_reference
    approval:
      rules:
        - {when: args.quantity > 5, message: It would take more than five off the shelf.}

  - name: release_stock
    service: shop
    description: Put reserved stock back on the shelf.
    risk: low
    request: {method: DELETE, path: '/reservations/{reservation_id}'}
    summary: '"Release reservation " + args.reservation_id'
    undo: reversible
    repeat: safe
    compensation:
      tool: reserve_stock
      arguments: '{"order_id": result.order_id, "product": result.product, "quantity": result.quantity}'

  # It compensates for itself, with the value that `before` read.

  - name: change_address
    service: shop
    description: Change where an order will be delivered.
    request: {method: PUT, path: '/orders/{order_id}/address'}
    input_schema:
      type: object
      required: [order_id, address]
      additionalProperties: false
      properties:
        order_id: *order_id
        address: {type: string, title: Address, minLength: 1, maxLength: 200}
    before:
      tool: get_order
      arguments: '{"order_id": args.order_id}'
      watch: '[before.address, before.status]'
    summary: '"Deliver " + before.customer + "’s order to " + args.address'
    undo: reversible
    repeat: safe
    point_of_no_return:
      description: The address can be changed back until the parcel is collected, a day later.
      after: 24h
    compensation:
      tool: change_address
      arguments: '{"order_id": args.order_id, "address": before.address}'
    approval:
      rules:
        - {when: before.paid_cents > 10000, message: It redirects an order worth more than $100.}
    preconditions:
      - {rule: before.status == "packing", message: The order has already left the shop.}

  # The steps of a saga. A charge can be refunded and an email corrected, but a parcel can't be called back.

  - name: charge_card
    service: shop
    description: Charge the customer's card for an order.
    request:
      method: POST
      path: /orders/{order_id}/charges
      add: '{"reference": action.key}'
    input_schema:
      type: object
      required: [order_id, cents]
      additionalProperties: false
      properties: {order_id: *order_id, cents: *cents}
    summary: '"Charge " + money(args.cents, "USD") + " for order " + args.order_id'
    undo: compensable
    repeat: with_key
    key: {header: Idempotency-Key, kept_for: 24h}
    point_of_no_return:
      description: The customer's statement will show both the charge and its refund.
      after: 90d
    compensation: {tool: refund_charge, arguments: '{"charge_id": result.id}'}
    reconcile: *by_reference

  - name: refund_charge
    service: shop
    description: Refund the whole of one charge.
    request: {method: POST, path: '/charges/{charge_id}/refund'}
    summary: '"Refund charge " + args.charge_id'
    undo: irreversible
    repeat: safe

  - name: send_email
    service: shop
    description: Email the customer who placed an order.
    request: {method: POST, path: '/orders/{order_id}/emails'}
    input_schema:
      type: object
      required: [order_id, subject, text]
      additionalProperties: false
      properties:
        order_id: *order_id
        subject: {type: string, title: Subject, minLength: 1, maxLength: 200}
        text: {type: string, title: Text, maxLength: 2000}
    summary: '"Email the customer: “" + args.subject + "”"'
    undo: compensable
    repeat: unsafe
    compensation:
      tool: send_email
      review: true
      arguments: >-
        {"order_id": args.order_id, "subject": "A correction to our last email",
        "text": "We are sorry: we can't complete your order after all. Any charge will be refunded."}
    reconcile:
      instructions: Look for the email in the shop's ledger, at SHOP_URL/

  - name: ship_order
    service: shop
    description: Hand an order to the carrier.
    request:
      method: POST
      path: /orders/{order_id}/shipments
      add: '{"reference": action.key}'
    input_schema:
      type: object
      required: [order_id]
      additionalProperties: false
      properties: {order_id: *order_id}
    summary: '"Ship order " + args.order_id'
    undo: irreversible
    point_of_no_return:
      description: The carrier doesn't bring parcels back.
    reconcile: *by_reference

# These are tried on the sandbox. A tool that has cases must pass them before each new version.

tests:
  - tool: charge_card
    calls: 20
    cases:
      - {name: A kettle, arguments: {order_id: A-1046, cents: 6500}}
      - {name: Nothing to pay, contract: outside, arguments: {order_id: A-1046, cents: 0}}

  - tool: send_gift_card
    calls: 20
    cases:
      - {name: A small apology, arguments: {order_id: A-1042, cents: 500, note: Sorry.}}
