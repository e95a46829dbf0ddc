services:
  - name: shop
    kind: http
    url: http://127.0.0.1:9000
    headers: {Authorization: {env: LASTCALL_SECRET_SHOP}}
    defaults: {encoding: json}

tools:
  - name: charge_card
    service: shop
    description: Charge the customer's card for an order.
    risk: high
    request:
      method: POST
      path: /orders/{order_id}/charges
      add: '{"reference": action.key}'
    timeout: 10s
    input_schema: {type: object, required: [order_id, cents], properties: {order_id: {type: string}, cents: {type: integer}}}
    output_schema: {type: object, required: [id]}
    before: {tool: get_order, arguments: '{"order_id": args.order_id}', watch: before.status}
    summary: '"Charge " + before.customer + " " + money(args.cents, "USD")'

    undo: compensable
    repeat: with_key
    key: {header: Idempotency-Key, kept_for: 24h}
    point_of_no_return:
      description: Refunds close 90 days after the charge.
      after: 90d
    compensation:
      tool: refund_charge
      arguments: '{"charge_id": result.id}'
    reconcile:
      probe: {tool: list_charges, arguments: '{"order_id": args.order_id}'}
      applied_when: 'probe.items.exists(c, c.reference == action.key)'
      absent_when: '!probe.has_more && !probe.items.exists(c, c.reference == action.key)'
      result: 'probe.items.filter(c, c.reference == action.key)[0]'
      settles_within: 60s
      manual_when: 'args.cents > 100000'
      instructions: Look the order up under Payments in the shop's back office.

    retry: {max_attempts: 5, first_delay: 1s, max_delay: 5m}
    outcomes: {success_when: 'result.status == "paid"', pending_when: 'status == 202', refused_when: 'status == 402'}
    approval: {expires_after: 24h, rules: [{when: 'args.cents > 50000', reviewers: finance, quorum: 2}]}
    preconditions:  [{rule: 'args.cents > 0', message: The amount must be positive.}]
    postconditions: [{rule: 'result.cents == args.cents', message: The charge is for the amount asked.}]

  - name: get_order
    service: shop
    undo: read_only
    request: {method: GET, path: "/orders/{order_id}"}

  - name: list_charges
    service: shop
    undo: read_only
    request: {method: GET, path: "/orders/{order_id}/charges"}

  - name: refund_charge
    service: shop
    description: Give the money back to the customer’s card.
    request: {method: POST, path: "/charges/{charge_id}/refund"}
